#pragma once

#include <cstddef>
#include <optional>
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
  bool is_internal = false;  // Only ever reached from inside its own runtime or template library.
};

/// By decreasing size of change; of equal ones, the outer first.
std::vector<Change> compare(const Profile& base, const Profile& changed);

}  // namespace stackshot
