#pragma once

// What is known of MPI.

#include <string_view>

namespace stackshot {

bool is_mpi_call(std::string_view plain_name);
/// A call that may wait for another rank, unlike MPI_Wtime or MPI_Pack.
bool is_mpi_wait(std::string_view plain_name);

}  // namespace stackshot
