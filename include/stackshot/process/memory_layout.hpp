#pragma once

#include <vector>

#include "stackshot/process/process_view.hpp"
#include "stackshot/support/clock.hpp"

namespace stackshot {

inline constexpr Address kMostStackBytes = Address{256} << 20;

/// The places where each snapshot notes which library is there. Each costs the pause one small read, so a
/// place is watched for good only where a swap has been seen, and otherwise for a trial period.
class WatchedLibraries {
 public:
  static constexpr std::size_t kMost = 8;

  struct Place {
    Address start = 0;
    Time until;
  };

  const std::vector<Place>& places() const { return places_; }
  bool has(Address start) const;
  bool has_seen_swap() const;
  void note_swap(Address start);

  /// False where the place is watched already, or too many are.
  bool can_try(Address start) const;
  void start_trial(Address start, Time now);
  void end_trials(Time now);

 private:
  std::vector<Place> places_;
};

/// What a copy needs to know of a process's memory.
struct MemoryLayout {
  std::vector<Mapping> mappings;
  WatchedLibraries watched;
};

}  // namespace stackshot
