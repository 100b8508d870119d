#pragma once

// A page counts its samples in the browser, which cannot hold those of thousands of ranks. It then gets some
// of the ranks, and beside them a first screen that was counted here from all.

#include <optional>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/support/json.hpp"

namespace stackshot {

// NOLINTNEXTLINE(bugprone-exception-escape): the check misreads the default constructor of Json.
struct WholeJob {
  Json screen;                    // Null for a job of few ranks.
  std::optional<Recording> part;  // What the page holds, where that is not all.
  std::vector<Id> sample_ids;     // Those that users know the part's samples by.
};

WholeJob whole_job(const Profile& profile);

}  // namespace stackshot
