#pragma once

#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// Divides each instant among those of these samples that work in it. Only the averages heed --from and --to.
WallClock divide_instants(const Profile& profile, const std::vector<Id>& samples);

/// Ranks that were recorded apart have no instants in common, so each has had the whole clock. Estimates
/// their parts of one clock.
void share_clock_among_ranks(const Profile& profile, const std::vector<Id>& samples,
                             std::vector<WallPart>& parts);

}  // namespace stackshot
