// Rank 0 works alone for a while, then all work, and so on. Prints the part of the wall clock that the first
// took.

#include <mpi.h>

#include "../target.hpp"

NOINLINE void alone(double end) {
  while (now() < end) {
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  double serial = 0;
  double parallel = 0;
  for (int round = 0; round < 5; ++round) {
    const double began = now();
    if (rank == 0) alone(began + 0.6);  // @alone
    serial += now() - began;
    MPI_Barrier(MPI_COMM_WORLD);  // @wait
    const double resumed = now();
    spin_for(0.4);  // @together
    parallel += now() - resumed;
  }
  if (rank == 0) std::printf("%f\n", serial / (serial + parallel));
  MPI_Finalize();
}
