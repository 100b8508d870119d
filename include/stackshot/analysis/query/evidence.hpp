#pragma once

// What lies behind one row: its neighbours, its lines and its stacks.

#include <cstddef>
#include <cstdint>
#include <map>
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

struct LineShare {
  Share share;
  Share self;
};

struct Annotation {
  Id file = 0;
  std::uint32_t definition = 0;  // The line where the target function starts, if in this file.
  Share share;
  std::map<std::uint32_t, LineShare> lines;
};

/// One for each version of each file that holds the target's sites, by decreasing share.
std::vector<Annotation> annotate(const Profile& profile, const SiteGroup& target);

/// The samples, so ordered that the first few are the most typical: one of each stack, from the most
/// frequent down, and then round again.
std::vector<Id> typical_first(const Profile& profile, const std::vector<Id>& samples);

/// Adjacent frames of a path, by their indexes.
struct FrameRun {
  enum class Kind : std::uint8_t { shown, recursion, library };

  Kind kind = Kind::shown;
  std::size_t first = 0;
  std::size_t count = 0;
};

/// Covers the path, innermost first. Each site of `keep` is shown at least once.
std::vector<FrameRun> fold_path(const Profile& profile, const Path& path, const SiteGroup& keep);

}  // namespace stackshot
