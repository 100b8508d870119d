// Two threads watch one eventfd, as pre-forked servers watch one socket. One always takes the event first, so
// the other wakes inside epoll_wait, waits for the processor, finds nothing and sleeps again. It says when
// its timeout expires. At the end of its input it gives the part of the time that the first one computed.

#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <thread>

#include "target.hpp"

int main() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  const int events = eventfd(0, EFD_NONBLOCK);
  const double began = now();
  std::atomic<double> computed = 0;
  std::thread([&] {
    prctl(PR_SET_NAME, "taker");
    for (eventfd_t count = 0;; usleep(1000)) {
      eventfd_write(events, 1);
      eventfd_read(events, &count);
      const double start = now();
      spin_for(0.001);
      computed += now() - start;
    }
  }).detach();
  std::thread([&] {
    wait_for_line();
    std::printf("computed %f\n", computed / (now() - began));
    std::fflush(stdout);
    _exit(0);
  }).detach();
  const sched_param unhurried{};
  sched_setscheduler(0, SCHED_BATCH, &unhurried);
  const int watcher = epoll_create1(0);
  epoll_event event{EPOLLIN, {}};
  epoll_ctl(watcher, EPOLL_CTL_ADD, events, &event);
  ready();
  for (;;) {
    if (epoll_wait(watcher, &event, 1, 200) == 0) say("expired");
  }
}
