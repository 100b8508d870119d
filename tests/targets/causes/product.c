// Multiplies matrices with whichever BLAS it is given.

#include "timer.h"

void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*,
            const int*, const double*, const int*, const double*, double*, const int*);

enum { kSize = 300 };
static double a[kSize * kSize], c[kSize * kSize];

int main(void) {
  const int n = kSize;
  const double one = 1;
  for (int at = 0; at < n * n; ++at) a[at] = at;
  for (start_span(); !is_over;) {
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n);  // @product
  }
  return 0;
}
