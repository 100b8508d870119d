#pragma once

// Whether a cost is one long call or many. Each claim is proven, and the rest is unknown.

#include <optional>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// A call that is made at least three times, none of which can hold most of the cost.
struct RepeatedCall {
  Id site = 0;
  std::size_t calls = 0;  // At least so many were made.
  double new_part = 0;    // Of the samples, those that are in another call than the sample before.
};

struct Repeats {
  std::vector<RepeatedCall> calls;  // At the site and above it, the outermost first.
  bool is_one_call = false;         // No loop leads back to the site's call, nor to any above it.

  /// The outermost of `calls` in the user's code, or else of them all. It may be the site itself.
  std::optional<Id> repeated_at;
};

/// `samples` are ascending. Those that do not pass through the site are left out.
Repeats repeats_of(const Profile& profile, const std::vector<Id>& samples, Id site);

}  // namespace stackshot
