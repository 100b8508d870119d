#pragma once

// What is known of MPI.

#include <string_view>

namespace stackshot {

bool is_mpi_call(std::string_view plain_name);

}  // namespace stackshot
