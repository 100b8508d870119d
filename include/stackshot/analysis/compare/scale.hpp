#pragma once

// How each line's seconds grow with a size, as plain values.

#include <cstddef>
#include <optional>
#include <vector>

#include "stackshot/analysis/compare/lines.hpp"
#include "stackshot/analysis/compare/power.hpp"
#include "stackshot/analysis/compare/runs.hpp"
#include "stackshot/analysis/profile/statistics.hpp"

namespace stackshot {

struct Growth {
  Id line = 0;
  Fold fold;
  std::size_t hits = 0;
  std::vector<Measurement> measurements;  // By size.
  Power power;
  /// What predictions follow. It is that power if it fits, and otherwise that of the two sizes nearest to
  /// `at`, or of the two largest.
  Power trend;
  std::optional<Prediction> prediction;  // Where there is an `at`, and the samples tell the trend.
  double share = 0;                      // Of the whole run's prediction, where both have one.
  Interval share_interval;
};

struct Scale {
  std::vector<double> sizes;  // Ascending.
  std::optional<double> at;
  std::vector<Measured> sides;  // By size.
  bool counts_workers = false;  // The size seems to be a count of threads or ranks.
  std::vector<Line> lines;
  Growth whole;  // The run itself. Its prediction is the sum of those of its parts.
  /// With `at`, by decreasing prediction, and then by the least that those without one would take. Otherwise
  /// by the least exponent that the samples allow.
  std::vector<Growth> growths;
  std::optional<std::size_t> chief;  // Among those, the row that surely grows most.

  Profiles profiles() const;
};

/// Takes at least two sizes, in ascending order, and for each a side that has seconds.
Scale find_scale(std::vector<double> sizes, std::vector<Measured> sides, std::optional<double> at);

}  // namespace stackshot
