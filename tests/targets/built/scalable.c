// Spins in a function whose frame has a size that depends on the length of scalable vectors.

#include <arm_sve.h>
#include <stdio.h>
#include <sys/prctl.h>

static volatile int forever = 1;

__attribute__((noinline)) svfloat64_t kernel(svfloat64_t sum) {
  while (forever) __asm__ volatile("" : "+w"(sum) : : "z8", "z9", "z20", "p5");
  return sum;
}

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  puts("ready");
  fflush(stdout);
  return (int)svaddv(svptrue_b64(), kernel(svdup_f64(1)));  // @kernel
}
