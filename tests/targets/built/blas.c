// Calls BLAS's three levels and LAPACK for good, in all four precisions.

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

enum { N = 160, ALL = N * N, REPEATS = 12 };

// `one` is a scalar as the precision's routines take it. `parts` is 2 for complex numbers.
#define EXERCISE(p, real, parts, one, dot, norm)                                                             \
  void p##getrf_(int*, int*, real*, int*, int*, int*);                                                       \
  void p##potrf_(const char*, int*, real*, int*, int*);                                                      \
  void p##geqrf_(int*, int*, real*, int*, real*, real*, int*, int*);                                         \
  __attribute__((noinline)) void exercise_##p(void) {                                                        \
    static real a[parts * ALL], b[parts * ALL], c[parts * ALL], unit[2] = {1, 0};                            \
    static int pivots[N];                                                                                    \
    int n = N, all = ALL, status = 0;                                                                        \
    for (int at = 0; a[parts * ALL - 1] == 0 && at < parts * ALL; ++at)                                      \
      a[at] = at % (parts * (N + 1)) == 0 ? N : drand48();                                                   \
    for (int repeat = 0; repeat < REPEATS; ++repeat) {                                                       \
      cblas_##p##copy(ALL, a, 1, b, 1);                                                                      \
      cblas_##p##axpy(ALL, one, a, 1, b, 1);                                                                 \
      cblas_##p##swap(ALL, b, 1, c, 1);                                                                      \
      cblas_##p##scal(ALL, one, c, 1);                                                                       \
      cblas_i##p##amax(ALL, a, 1);                                                                           \
      (void)cblas_##dot(ALL, a, 1, c, 1);                                                                    \
      cblas_##norm(ALL, a, 1);                                                                               \
      cblas_##p##gemv(CblasColMajor, CblasNoTrans, N, N, one, a, N, c, 1, one, b, 1);                        \
      cblas_##p##gemv(CblasColMajor, CblasTrans, N, N, one, a, N, c, 1, one, b, 1);                          \
      cblas_##p##trsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, N, a, N, c, 1);                 \
    }                                                                                                        \
    cblas_##p##gemm(CblasColMajor, CblasNoTrans, CblasTrans, N, N, N, one, a, N, c, N, one, b, N);           \
    cblas_##p##syrk(CblasColMajor, CblasLower, CblasNoTrans, N, N, one, a, N, one, b, N);                    \
    cblas_##p##trmm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, N, N, one, a, N, c,    \
                    N);                                                                                      \
    cblas_##p##trsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, N, N, one, a, N, c, N); \
    p##getrf_(&n, &n, memcpy(b, a, sizeof a), &n, pivots, &status);                                          \
    p##potrf_("L", &n, memcpy(b, a, sizeof a), &n, &status);                                                 \
    p##geqrf_(&n, &n, memcpy(b, a, sizeof a), &n, c, c + parts * N, &(int){all - N}, &status);               \
  }

EXERCISE(s, float, 1, unit[0], sdot, snrm2)
EXERCISE(d, double, 1, unit[0], ddot, dnrm2)
EXERCISE(c, float, 2, unit, cdotu, scnrm2)
EXERCISE(z, double, 2, unit, zdotc, dznrm2)

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  printf("ready\n%s\n", openblas_get_corename());
  fflush(stdout);
  for (;;) {
    exercise_s();
    exercise_d();
    exercise_c();
    exercise_z();
  }
}
