#pragma once

// Where the resident memory went.

#include <cstdint>
#include <optional>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/recording/memory.hpp"

namespace stackshot {

/// Growth counts for a site only between two samples of one thread that both pass through it. A fall is taken
/// from the latest growth, so a buffer that is filled and freed ten times counts once.
struct MemoryGrowth {
  std::vector<std::uint64_t> by_site;  // The most bytes at any time, in any one process.
  std::uint64_t whole = 0;             // The largest rise of any process.
  /// The innermost site, the user's own where there is one, with the most of it. Only if that is notable.
  std::optional<Id> chief;

  std::optional<std::uint64_t> of(Id site) const {
    return by_site[site] > 0 ? std::optional(by_site[site]) : std::nullopt;
  }
  /// Whether the site has much of a large growth.
  bool is_notable(Id site) const { return whole >= kLargeMemory && by_site[site] >= whole / 4; }
};

MemoryGrowth memory_growth(const Profile& profile);

/// The process with the highest peak, where that is large.
std::optional<Id> largest_process(const Recording& recording);

}  // namespace stackshot
