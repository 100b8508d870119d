#pragma once

// The ranking of processes or threads, for --by.

#include <optional>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

struct OwnerRow {
  Id process = 0;
  std::optional<Id> thread;  // Only in a ranking of threads.
  Share share;
  double seconds = 0;  // Of its own threads' time, however many others worked beside them.
  std::vector<Id> samples;
};

/// Of the matched samples, by decreasing share.
std::vector<OwnerRow> rank_owners(const Profile& profile, Owner owner);

}  // namespace stackshot
