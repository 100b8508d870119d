#pragma once

// Whether a job got slower, from the lengths of its runs alone.

#include <cstdint>
#include <optional>
#include <vector>

namespace stackshot {

/// The new runs' length as a multiple of the base's.
struct Slowdown {
  double ratio = 1;  // Of the means.
  /// Its 99% interval, from the spread of the runs. Nothing with one run on each side.
  std::optional<double> low, high;
  double fastest_new = 0;  // Seconds.
  double slowest_base = 0;

  bool is_noise() const { return low && *low <= 1 && *high >= 1; }
};

/// Both have at least one run, and every run has a length.
Slowdown find_slowdown(const std::vector<double>& base, const std::vector<double>& changed);

enum class Judgement : std::uint8_t {
  within_limit,
  unproven,  // Over the limit, by no more than noise explains.
  too_slow,
};

/// Over the limit, such as 0.2, is too slow where the spread of the runs rules out no change, or where every
/// new run is over it against every run of the base.
Judgement judge(const Slowdown& slowdown, double limit);

}  // namespace stackshot
