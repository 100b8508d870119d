// So many threads, each of which is always ready to run, and gives way at once.

#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "target.hpp"

std::atomic<int> started{0};

NOINLINE void spin_here() {
  for (++started;; sched_yield()) spin_for(1e-4);
}

int main(int /*argc*/, char** argv) {
  const int threads = std::atoi(argv[1]);
  for (int count = 0; count < threads; ++count) std::thread(spin_here).detach();
  while (started < threads) std::this_thread::yield();
  ready();
  wait_for_line();
  _exit(0);
}
