#pragma once

// Stacks as the pictures and exports draw them: from the outside in, as frames and marks.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// Stands for the missing outer frames of a cut stack, whose last frame must not pass for a root.
inline constexpr Id kMissingFrames = std::numeric_limits<Id>::max();
/// Follows the model line whose reverse pass the later steps are.
inline constexpr Id kReversePass = kMissingFrames - 1;
/// Stands for frames of a very deep stack whose sites are all among the earlier steps.
inline constexpr Id kRepeatedFrames = kMissingFrames - 2;
/// Stands for the middle of a stack that a picture has no room for.
inline constexpr Id kFramesLeftOut = kMissingFrames - 3;

inline bool is_mark(Id step) { return step >= kFramesLeftOut; }

/// A stack with more frames than this loses its repeats.
inline constexpr std::size_t kDeepestWhole = 1000;

/// Every frame. A cut or empty path starts with kMissingFrames, which under --by process or thread follows
/// the root.
std::vector<Id> all_steps(const Profile& profile, const Path& path);

/// The same, but for the repeats in the middle of a very deep stack. Each site stays, and so does its share.
std::vector<Id> bounded_steps(const Profile& profile, const Path& path);

/// The steps with sites in place of frames. Under --by module, a run of frames in one module is one.
std::vector<Id> sites_of_steps(const Profile& profile, std::vector<Id> steps);

/// Folds recursion: each site stays where it first stands, so that its boxes add up to its share.
std::vector<Id> without_repeats(std::vector<Id> sites);

/// The matched samples that start with one series of sites and marks.
struct FlameNode {
  Id site = 0;
  std::size_t depth = 0;  // 0 for an outermost step.
  std::size_t hits = 0;
  double start = 0;  // The weight of all that lies to its left.
  double weight = 0;
};

enum class Recursion : std::uint8_t { folded, unfolded };

struct FlameTree {
  std::vector<FlameNode> nodes;  // Each comes before its children, and the heavier of two siblings first.
  double weight = 0;
  bool has_folds = false;
};

inline constexpr std::size_t kMostFlameNodes = 20'000;

/// Has no node too narrow to see. Stacks lose as much of their middle as it takes to stay within
/// kMostFlameNodes.
FlameTree flame_tree(const Profile& profile, Recursion recursion);

}  // namespace stackshot
