// Waits in epoll_pwait for a signal that is blocked at all other times. Another thread sends one as soon as
// the last was seen. At the end of input it prints how often a wait failed, or went on after its handler.

#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>

#include <atomic>
#include <cerrno>
#include <thread>

#include "target.hpp"

std::atomic<long> handled{0};
std::atomic<bool> done{false};

int main() {
  signal(SIGUSR1, [](int) { ++handled; });
  sigset_t blocked, open;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  sigprocmask(SIG_BLOCK, &blocked, &open);
  sem_t seen;
  sem_init(&seen, 0, 1);
  std::thread sender([&, waiter = pthread_self()] {
    while (sem_wait(&seen) == 0 && !done) pthread_kill(waiter, SIGUSR1);
    pthread_kill(waiter, SIGUSR1);
  });
  std::thread reader([] { done = !wait_for_line(); });
  const int epoll = epoll_create1(0);
  ready();

  long failed = 0, lost = 0;
  for (long before = 0; !done;) {
    epoll_event event{};
    const int result = epoll_pwait(epoll, &event, 1, 10'000, &open);
    failed += result < 0 && errno != EINTR ? 1 : 0;
    lost += result == 0 && handled != before ? 1 : 0;
    if (handled != before) sem_post(&seen);
    before = handled;
  }
  sem_post(&seen);
  sender.join();
  reader.join();
  std::printf("failed %ld, lost %ld, %s\n", failed, lost, handled > 100 ? "busy" : "idle");
}
