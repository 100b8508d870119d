#pragma once

// Which sites of two recordings are the same, though an edit has moved them.

#include <cstddef>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// A line of a function, in all of a template's instances. It has no sites where it is on no sample.
struct Side {
  std::vector<Id> sites;  // The largest first.
  std::vector<Id> traces;
  std::size_t position = 0;  // In its ranking.
};

struct Match {
  Side before;
  Side after;
};

/// In the order of the base's ranking, then of the other's.
std::vector<Match> match_sites(const Profile& base, const Profile& changed);

}  // namespace stackshot
