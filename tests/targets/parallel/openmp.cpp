// Two parallel regions that take 64% and 36% of the time. In the second, only one thread works.

#include "../target.hpp"

NOINLINE void shared_work(double end) {
#pragma omp parallel
  {
    spin_until(end);
    KEEP_FRAME();
  }
  KEEP_FRAME();
}

NOINLINE void lopsided_work(double end) {
#pragma omp parallel
  {
#pragma omp master
    spin_until(end);
    KEEP_FRAME();
  }
  KEEP_FRAME();
}

int main() {
  shared_work(now());
  ready();
  for (double start = now();; start += 0.5) {
    shared_work(start + 0.32);   // @shared
    lopsided_work(start + 0.5);  // @lopsided
  }
}
