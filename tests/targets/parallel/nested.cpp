// Each of a region's two threads starts a region of its own, and all four threads work for good.

#include <omp.h>

#include <atomic>

#include "../target.hpp"

std::atomic<int> started{0};
volatile bool goes_on = true;

NOINLINE void work() {
  if (++started == 4) ready();
  while (goes_on) {
  }
}

NOINLINE void left_region() {
#pragma omp parallel num_threads(2)
  {
    work();  // @left
    asm volatile("# left");
  }
  KEEP_FRAME();
}

NOINLINE void right_region() {
#pragma omp parallel num_threads(2)
  {
    work();  // @right
    asm volatile("# right");
  }
  KEEP_FRAME();
}

NOINLINE void outer_region() {
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) {
      left_region();  // @to_left
    } else {
      right_region();  // @to_right
    }
    KEEP_FRAME();
  }
  KEEP_FRAME();
}

int main() {
  omp_set_max_active_levels(2);
  outer_region();  // @outer
  KEEP_FRAME();
}
