#pragma once

// Which samples to read first.

#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// The samples, so ordered that the first few are the most typical: one from the heaviest path, one of each
/// other stack from the most frequent down, and then round again.
std::vector<Id> typical_first(const Profile& profile, const std::vector<Id>& samples);

}  // namespace stackshot
