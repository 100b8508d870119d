// Shares that the clock fixes. Each cycle is 40% one call, 20% another call of the same function, 20% sleep
// and 20% recursion. The argument is the cycle's length in seconds.

#include <cmath>
#include <cstdlib>

#include "target.hpp"

NOINLINE void work(double end) {
  spin_until(end);
  KEEP_FRAME();
}

NOINLINE void nap(double end) {
  const timespec time{static_cast<time_t>(end), static_cast<long>(std::fmod(end, 1) * 1e9)};
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, nullptr);
  KEEP_FRAME();
}

NOINLINE void descend(int depth, double end) {
  if (depth == 0) return spin_until(end);
  descend(depth - 1, end);  // @recursion
  KEEP_FRAME();
}

int main(int argc, char** argv) {
  const double cycle = argc > 1 ? std::atof(argv[1]) : 0.2;
  ready();
  for (;;) {
    const double start = std::floor(now() / cycle) * cycle;
    work(start + 0.4 * cycle);   // @first
    work(start + 0.6 * cycle);   // @second
    nap(start + 0.8 * cycle);    // @sleep
    descend(10, start + cycle);  // @descent
  }
}
