#pragma once

// The share of each line of a function or file.

#include <cstdint>
#include <map>
#include <vector>

#include "stackshot/analysis/query/lookup.hpp"

namespace stackshot {

struct LineShare {
  Share share;
  Share self;
  Share reverse;  // The part of `share` that is a Stan line's reverse pass.
  Share waiting;
};

struct Annotation {
  Id file = 0;
  std::uint32_t definition = 0;  // The line where the target function starts, if in this file.
  Share share;
  Share waiting;
  std::map<std::uint32_t, LineShare> lines;
};

/// One for each version of each file that holds the target's sites, by decreasing share.
std::vector<Annotation> annotate(const Profile& profile, const SiteGroup& target);

/// Sets `waiting` from the annotations of a profile of the waiting samples, and adds the lines that only
/// wait.
void add_waiting(std::vector<Annotation>& annotations, const Profile& profile,
                 const std::vector<Annotation>& waits);

}  // namespace stackshot
