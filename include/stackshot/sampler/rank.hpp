#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stackshot {

/// The MPI rank that a launcher put in these NAME=VALUE strings.
std::optional<int> rank_in(const std::vector<std::string>& environment);

std::string host_name();

}  // namespace stackshot
