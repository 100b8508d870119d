#pragma once

// What leads to a site, and what it leads to.

#include <vector>

#include "stackshot/analysis/profile/ranking.hpp"
#include "stackshot/analysis/query/lookup.hpp"

namespace stackshot {

/// The share of each row is that of the samples on which it is next to the target. Its `self` is not set.
struct Neighbours {
  Share share;
  Share self;
  std::vector<Row> callers;
  /// The nearest own line outwards, where a library lies between on some stack.
  std::vector<Row> own_callers;
  std::vector<Row> lines;  // The target's own sites, where it is a function.
  std::vector<Row> callees;
};

Neighbours find_neighbours(const Profile& profile, const SiteGroup& target);

}  // namespace stackshot
