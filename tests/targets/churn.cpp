// A process that changes under the sampler's hands, in the way that the argument names. A thread named
// "steady" works throughout.

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <thread>

#include "target.hpp"

std::atomic<bool> is_steady{false};

NOINLINE void steady() {
  pthread_setname_np(pthread_self(), "steady");
  is_steady = true;
  for (;;) spin_for(1);
}

NOINLINE void wait_in_vfork() {
  // The child shares our memory, so it makes only plain system calls.
  if (vfork() == 0) {
    ready();
    wait_for_line();
    _exit(0);
  }
  KEEP_FRAME();
}

/// Enters and leaves the sleep that no stop can interrupt, so that stops race with it.
[[noreturn]] void vfork_often() {
  for (;;) {
    spin_for(0.0002);
    const pid_t child = vfork();
    if (child == 0) {
      usleep(15'000);
      _exit(0);
    }
    waitpid(child, nullptr, 0);
  }
}

/// A thread that only spins gives up its processor for nothing but a stop.
void spin_until_stopped(long times) {
  const auto stops = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  for (const long enough = stops() + times; stops() < enough;) spin_for(0.0001);
}

int main(int argc, char** argv) {
  allow_tracing();
  const std::string mode = argv[1];
  std::thread(steady).detach();
  while (!is_steady) std::this_thread::yield();
  if (mode == "vfork") {
    wait_in_vfork();
    say("woke");
    _exit(0);
  }
  if (argc == 2) ready();
  if (mode == "vfork-often") vfork_often();
  if (mode == "threads") {
    for (;;) std::thread(spin_for, 0.0001).join();
  }
  if (mode == "leader-exits") pthread_exit(nullptr);
  if (mode == "exec") {
    // Again and again, from a thread that is not the leader.
    std::thread([&] {
      spin_for(0.01);
      execl("/proc/self/exe", argv[0], "exec", "again", nullptr);
    }).detach();
    for (;;) spin_for(1);
  }
  spin_until_stopped(5);
  spin_for(0.0007 * (getpid() % 5));
  _exit(7);
}
