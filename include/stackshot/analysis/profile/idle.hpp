#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// A thread is idle where one wait covers at least its percentage of its samples.
struct IdleRule {
  /// Equal for samples that are blocked on one stack, and for all waits of a wrapper. None where not blocked.
  std::vector<std::optional<Id>> wait_of_sample;
  std::vector<std::size_t> percent_of_thread;
};

IdleRule idle_rule(const Profile& profile);

/// By thread, whether it only waits, judged by the whole recording. Less will do at a wait that is idle in
/// another recording.
std::vector<bool> find_idle_threads(const Profile& profile, const std::set<std::string>& idle_elsewhere);

/// The threads of these samples by their commonest waits: equal stacks merged, the main thread's group first.
std::vector<ThreadGroup> group_by_wait(const Profile& profile, const std::vector<Id>& samples);

/// What a wait is known by in any recording of the program.
std::string name_of_wait(const Profile& profile, Id sample);

}  // namespace stackshot
