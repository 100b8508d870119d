#pragma once

#include <vector>

#include "stackshot/analysis/profile.hpp"

namespace stackshot {

/// The threads that only wait, judged by these samples: equal stacks merged, the main thread's group first.
std::vector<ThreadGroup> find_idle_threads(const Profile& profile, const std::vector<Id>& samples);

}  // namespace stackshot
