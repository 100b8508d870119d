#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// Stands for the missing outer frames of a cut stack, whose last frame must not pass for a root.
inline constexpr Id kMissingFrames = std::numeric_limits<Id>::max();

/// A path's sites from the outside in. A cut or empty one starts with kMissingFrames. Under --by module,
/// a run of frames in one module is one step.
std::vector<Id> steps_of(const Profile& profile, const Path& path);

/// The matched samples that start with one series of steps.
struct FlameNode {
  Id site = 0;
  std::size_t depth = 0;  // 0 for an outermost step.
  std::size_t hits = 0;
  double start = 0;  // The weight of all that lies to its left.
  double weight = 0;
};

/// Each node comes before its children, and the heavier of two siblings first.
std::vector<FlameNode> flame_tree(const Profile& profile);

}  // namespace stackshot
