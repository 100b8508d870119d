#pragma once

#include <vector>

#include "stackshot/analysis/profile.hpp"

namespace stackshot {

bool is_main_thread(const Recording& recording, Id thread);

/// The threads of the listed samples, merged where they are at the same sites in the same state. Groups
/// with a main thread come first, then the larger.
std::vector<ThreadGroup> merge_equal_stacks(const Profile& profile);

}  // namespace stackshot
