// Rank 0 computes while the others wait for it. With an argument, rank 1 hangs instead.

#include <mpi.h>

#include <cstdlib>

#include "../target.hpp"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int value = 0;
  if (argc > 1) {
    allow_tracing();
    alarm(300);  // mpirun puts each rank in a process group of its own, where a test that fails cannot reach
                 // it.
    std::printf("%d\n", getpid());
    std::fflush(stdout);
    if (rank == 1) pause();  // @hang
    MPI_Barrier(MPI_COMM_WORLD);
  }
  // Under emulation, to start MPI takes far longer.
  const char* slowness = std::getenv("STACKSHOT_TEST_SLOWNESS");
  if (rank == 0) spin_for(3 * (slowness != nullptr ? std::atoi(slowness) : 1));  // @compute
  MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);                              // @wait
  MPI_Finalize();
}
