#pragma once

// A recording as one or more runs of a job, each with its length.

#include <optional>
#include <string>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

struct Run {
  double seconds = 0;       // Of the wall clock.
  double observations = 0;  // Its instants, or fewer where their weights differ.
  double per_weight = 0;    // The seconds that a unit of the profile's weight stands for.
  double counted = 0;       // The seconds that its sites divide among them.
  double queued = 0;        // The part of its running time that was spent waiting for a processor.
};

/// Windows of different ranks that overlap in time are one run. Any other window is a run of its own.
struct Runs {
  std::vector<Run> each;
  std::vector<std::optional<Id>> of_window;  // An index into that.
  /// The length of a run that took far longer than all the others, as one with a cold cache does.
  std::optional<double> left_out;
  double missed = 0;  // The part of their time that has no samples.
  /// Why the lengths are not those of one job's whole work, such as "is not of a whole run". Or empty.
  std::string why_no_seconds;
  std::optional<Id> failure;  // A process that ended badly.

  bool has_seconds() const { return why_no_seconds.empty(); }
  std::vector<double> lengths() const;
  double mean_length() const;
};

Runs find_runs(const Profile& profile);

/// A profile as people are shown it, and its runs.
struct Measured {
  explicit Measured(Profile shown);

  /// By run, the seconds of these traces. Missed instants are divided as the others are.
  std::vector<double> seconds_of(const std::vector<Id>& traces) const;
  /// The variance that sampling gives their mean.
  double variance_of(const std::vector<Id>& traces) const;

  Profile profile;
  Runs runs;

 private:
  std::vector<std::vector<std::pair<Id, double>>> seconds_by_trace_;  // Each with its run.
};

double mean_of(const std::vector<double>& values);

}  // namespace stackshot
