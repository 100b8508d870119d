#pragma once

// What is known of MPI.

#include <string_view>

namespace stackshot {

/// In the program's own file, where a static MPI lies among the user's functions, only the standard's
/// spelling counts.
bool is_mpi_call(std::string_view plain_name, bool in_program = false);
/// A call that may wait for another rank, unlike MPI_Wtime or MPI_Pack.
bool is_mpi_wait(std::string_view plain_name);

}  // namespace stackshot
