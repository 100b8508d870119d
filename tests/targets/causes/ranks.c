// Two ranks, in the way that the argument names.

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define WORK(length)                                                               \
  for (clock_t end = clock() + (clock_t)((length)*CLOCKS_PER_SEC); clock() < end;) \
    for (volatile int i = 0; i < 50000; ++i)

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0 && puts("ready") >= 0) fflush(stdout);
  if (strcmp(argv[1], "hang") == 0)
    MPI_Recv(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);  // @hang
  const int is_uneven = strcmp(argv[1], "uneven") == 0;
  for (int step = 0; step < 4; ++step) {
    WORK(is_uneven ? 0.01 : 0.1);
    if (is_uneven && rank == 1) WORK(0.25);  // @extra
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
