#pragma once

#include <set>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

bool is_main_thread(const Recording& recording, Id thread);
bool got_fatal_signal(const Recording& recording, Id thread);

struct MergedStack {
  ThreadGroup group;
  std::size_t differing = 0;  // How many of the sample's innermost frames the other threads may lack.
  bool objects_differ = false;
};

/// The threads of the listed samples, merged where they are at the same sites in the same state. A thread
/// that got a fatal signal comes first, then the samples that are to stay `apart`, then groups with a main
/// thread, then the larger. Ranks that wait in MPI spin, and so are never at the same sites: unless
/// `exactly`, threads in one call to MPI are merged whatever lies inside it.
std::vector<MergedStack> merge_equal_stacks(const Profile& profile, bool exactly, const std::set<Id>& apart);

}  // namespace stackshot
