#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// One site before and after. A template's instances are one site, since a fix often changes their types.
struct Change {
  std::optional<Id> base_site;  // In the base profile, where it is on a sample.
  std::optional<Id> new_site;
  Share before;
  Share after;
  /// Noise would make any of the sites differ this much in fewer than 1 in 20 comparisons.
  bool significant = false;
  /// Changes with one number here are on the very same samples, in both profiles.
  std::size_t sample_set = 0;
  bool is_internal = false;             // Only ever reached from inside its own runtime or template library.
  Share reverse_before, reverse_after;  // The parts that are a Stan line's reverse pass.
  std::vector<Id> base_sites, new_sites;  // All the instances.
};

/// A thread near the limit of idleness may fall on either side of it, and would then change every share. Here
/// one that is idle in either recording is idle in both, unless it does much more in the other.
std::pair<Profile, Profile> analyze_alike(const Recording& before, const Recording& after,
                                          Selection selection);

/// What a share's seconds are multiplied by to make up for missed instants. Nothing unless the recording
/// covers a whole run, and few instants were missed.
std::optional<double> scale_to_seconds(const Recording& recording);

/// By decreasing size of change; of equal ones, the outer first.
std::vector<Change> compare(const Profile& base, const Profile& changed);

struct ChangeWithWall {
  Change change;
  double wall_before = 0;
  double wall_after = 0;
};

/// compare(), with each site's shares of the wall clock. Those that are on no counted sample come last.
std::vector<ChangeWithWall> compare_both_ways(const Profile& base, const Profile& changed);

}  // namespace stackshot
