#pragma once

#include <vector>

#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/screen/finding.hpp"

namespace stackshot {

/// The faults of set-up and the known causes that the recording shows, in no order. Never a `cost`.
std::vector<Finding> diagnose(const Profile& shown, const Overview& overview);

}  // namespace stackshot
