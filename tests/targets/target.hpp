#pragma once

// What the programs that the tests profile have in common.

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ctime>

#define NOINLINE __attribute__((noinline))

/// Placed after a call, keeps it from becoming a jump that leaves no frame.
#define KEEP_FRAME() asm volatile("")

inline void say(const char* line) {
  std::puts(line);
  std::fflush(stdout);
}

/// Lets any sampler attach, which Yama otherwise forbids, and ends with the test that started it.
inline void allow_tracing() {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/// The first half of the handshake: the test waits for this line.
inline void ready() {
  allow_tracing();
  say("ready");
}

/// The other half. False at the end of input.
inline bool wait_for_line() {
  for (char byte = 0; byte != '\n';) {
    if (read(STDIN_FILENO, &byte, 1) != 1) return false;
  }
  return true;
}

inline double now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

/// Busy until a time on the clock, so that shares do not depend on the machine's speed or load.
NOINLINE inline void spin_until(double end) {
  while (now() < end) {
  }
}

NOINLINE inline void spin_for(double seconds) {
  spin_until(now() + seconds);
  KEEP_FRAME();
}
