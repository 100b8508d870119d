// Assembles a matrix whose rows outgrow their room, and one whose rows do not.

#include <petscmat.h>

#include "timer.h"

enum { kRows = 8000, kEntries = 9 };

static Mat make(PetscInt room) {
  Mat a;
  MatCreateSeqAIJ(PETSC_COMM_SELF, kRows, kRows, room, NULL, &a);
  MatSetOption(a, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE);
  return a;
}

__attribute__((noinline)) void shows_preallocation(Mat a) {
  for (PetscInt i = 0; i < kRows && !is_over; ++i) {
    for (PetscInt k = 0; k < kEntries; ++k) {
      MatSetValue(a, i, (i + 7 * k) % kRows, 1.0, INSERT_VALUES);  // @preallocation
    }
  }
}

// In this order each entry moves the rest of its row.
__attribute__((noinline)) void misses_preallocation(Mat a) {
  for (PetscInt i = 0; i < kRows; ++i) {
    for (PetscInt k = kEntries; k-- > 0;) MatSetValue(a, i, (i + 7 * k) % kRows, 1.0, INSERT_VALUES);
  }
}

int main(int argc, char** argv) {
  PetscInitialize(&argc, &argv, NULL, NULL);
  puts("ready");
  fflush(stdout);
  getchar();
  for (int is_preallocated = 0; is_preallocated < 2; ++is_preallocated) {
    for (start_span(); !is_over;) {
      Mat a = make(is_preallocated ? kEntries : 5);
      (is_preallocated ? misses_preallocation : shows_preallocation)(a);
      MatDestroy(&a);
    }
  }
  return PetscFinalize();
}
