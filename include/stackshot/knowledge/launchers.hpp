#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stackshot {

/// The MPI rank that a launcher put in these NAME=VALUE strings.
std::optional<int> rank_in(const std::vector<std::string>& environment);

/// The same without Slurm's and Flux's, which a launcher inherits too.
std::optional<int> mpi_rank_in(const std::vector<std::string>& environment);

/// A program whose job is to run others: a shell, a build tool, mpirun.
bool is_launcher(std::string_view command);

}  // namespace stackshot
