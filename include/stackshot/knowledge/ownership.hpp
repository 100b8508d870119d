#pragma once

#include <vector>

#include "stackshot/recording/recording.hpp"
#include "stackshot/support/pattern.hpp"

namespace stackshot {

/// For each frame, whether it is the user's own code: its source path matches one of `mine`, or with no
/// patterns lies outside system folders, package managers' prefixes, toolchains and vendored trees.
std::vector<bool> find_own_frames(const Recording& recording, const std::vector<Pattern>& mine);

}  // namespace stackshot
