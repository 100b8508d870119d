// Two threads watch one eventfd, as pre-forked servers watch one socket. One always takes the event first, so
// the other wakes inside epoll_wait, waits for the processor, finds nothing and sleeps again. It says when
// its timeout expires.

#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <thread>

#include "target.hpp"

int main() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  const int events = eventfd(0, EFD_NONBLOCK);
  std::thread([&] {
    for (eventfd_t count = 0;; usleep(1000)) {
      eventfd_write(events, 1);
      eventfd_read(events, &count);
      spin_for(0.001);
    }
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
