#pragma once

// What changed between two recordings, as plain values.

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "stackshot/analysis/compare/lines.hpp"
#include "stackshot/analysis/compare/runs.hpp"
#include "stackshot/analysis/compare/slowdown.hpp"

namespace stackshot {

/// One line before and after, in seconds of a mean run where the diff has seconds, and otherwise in shares.
struct Change {
  Id line = 0;
  double before = 0;
  double after = 0;
  double margin = 0;  // The true change is within this of the measured one, 19 times in 20.
  /// Noise would make any of the lines differ this much in fewer than 1 in 20 comparisons.
  bool is_changed = false;
  Fold fold;
  Share base_share, new_share;
  Share base_reverse, new_reverse;  // The parts that are a Stan line's reverse pass.

  double amount() const { return after - before; }
};

struct Diff {
  Measured base;
  Measured changed;
  std::vector<Line> lines;
  std::optional<Slowdown> slowdown;  // Where both sides have seconds.
  /// One for each line. Those that changed come first, and each kind is by decreasing size of change.
  std::vector<Change> changes;
  std::optional<std::size_t> chief;  // Among those, the row that best accounts for the whole change.

  bool in_seconds() const { return slowdown.has_value(); }
  Profiles profiles() const { return {&base.profile, &changed.profile}; }
};

/// A thread near the limit of idleness may fall on either side of it, and would then change every share. Here
/// one that is idle in either recording is idle in both, unless it does much more in the other.
std::pair<Profile, Profile> analyze_alike(const Recording& before, const Recording& after,
                                          Selection selection);

/// Takes profiles as `analyze_alike` gives them, and compares them as `as_shown` does.
Diff compare(const Profile& base, const Profile& changed);

/// By line, the shares of another weighing of the same profiles. Nothing is folded.
std::vector<Change> compare_shares(const Profile& base, const Profile& changed,
                                   const std::vector<Line>& lines);

}  // namespace stackshot
