// Spends some time in the kernel, and then computes under the return address of a finished wait.

#include <sys/random.h>

#include "target.hpp"

/// To pass a seventh argument, the caller leaves a word of its stack as it was.
__attribute__((noipa)) void compute(long a, long b, long c, long d, long e, long f, long g) {
  for (volatile long sum = 0; sum >= 0;) sum = a + b + c + d + e + f + g;
}

NOINLINE void call_then_compute(long value) {
  usleep(150'000);
  compute(value, value, value, value, value, value, value);
  KEEP_FRAME();
}

int main(int argc, char** /*argv*/) {
  static char noise[1 << 20];
  for (int count = 0; count < 100 && getrandom(noise, sizeof noise, 0) > 0;) ++count;
  ready();
  call_then_compute(argc);
}
