// A server of 200 threads: most wait for work that never comes, and the rest queue for one lock.

#include <pthread.h>

#include <mutex>
#include <thread>

#include "target.hpp"

namespace {

constexpr int kThreads = 200;
constexpr int kWorkers = 24;
std::mutex journal_lock;

NOINLINE void append_to_journal() {
  const std::lock_guard hold(journal_lock);  // @lock
  spin_for(0.001);
}

NOINLINE void serve(int number) {
  pthread_setname_np(pthread_self(), number <= kWorkers ? "worker" : "spare");
  while (number > kWorkers) pause();
  while (true) {
    usleep(10000);
    append_to_journal();
  }
}

}  // namespace

int main() {
  for (int number = 1; number < kThreads; ++number) std::thread(serve, number).detach();
  ready();
  wait_for_line();
  _exit(0);
}
