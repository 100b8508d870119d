#pragma once

#include <cstddef>
#include <vector>

#include "stackshot/analysis/profile/overview.hpp"

namespace stackshot {

/// Tells whether removing a line would save its share of the wall clock. It would where the line has its
/// instants to itself, or shares them with threads that take their turns on it too.
class Speedups {
 public:
  /// Refers to the profile.
  Speedups(const Profile& profile, const Overview& overview);

  /// For the counted samples that the line is on.
  bool holds_for(const std::vector<Id>& samples) const;

 private:
  struct Instant {
    std::size_t first = 0;  // In working_.
    bool is_paced = false;  // A main thread sleeps beside the work, and would take as long without it.
  };

  const Profile& profile_;
  bool always_ = false;
  std::vector<Instant> instants_;  // With one more, at which the last ends.
  std::vector<Id> working_;
  std::vector<Id> instant_of_sample_;
  std::vector<double> overlapped_;  // By path, the seconds of waiting for the outside while others worked.
};

}  // namespace stackshot
