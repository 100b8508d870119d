#pragma once

#include <algorithm>
#include <optional>

#include "stackshot/support/clock.hpp"

namespace stackshot {

/// Looks map the tape for a short recording. A long one has samples enough, and they must not cost it any.
class LookBudget {
 public:
  /// Whether to take another look now. It is asked again after each one.
  bool allows(bool is_useful, Time now) {
    const double seconds = to_seconds(now - asked_.value_or(now));
    asked_ = now;
    looks_ = std::min(kMostLooks, looks_ + kLooksPerSecond * seconds);
    seconds_ = std::min(kMostSeconds, seconds_ + (in_a_row_ > 0 ? -seconds : kPartOfTime * seconds));
    const bool is_allowed = is_useful && in_a_row_ < kMostInARow && looks_ >= 1 && seconds_ > 0;
    in_a_row_ = is_allowed ? in_a_row_ + 1 : 0;
    looks_ -= is_allowed ? 1 : 0;
    return is_allowed;
  }

 private:
  static constexpr double kMostLooks = 600;
  static constexpr double kLooksPerSecond = 20;
  static constexpr int kMostInARow = 4;
  static constexpr double kPartOfTime = 0.1;  // The sampler's, of which the pause is a part.
  static constexpr double kMostSeconds = 0.01;

  std::optional<Time> asked_;
  double looks_ = kMostLooks;
  double seconds_ = 0;
  int in_a_row_ = 0;
};

}  // namespace stackshot
