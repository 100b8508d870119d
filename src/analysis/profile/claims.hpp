#pragma once

// Which threads have a claim to an instant. docs/parallel.md states the rules.

#include <optional>
#include <span>
#include <vector>

#include "activity.hpp"
#include "stackshot/analysis/profile/instants.hpp"

namespace stackshot {

/// The samples of one instant, by process.
using Instant = std::vector<std::span<const Id>>;

/// Some samples, to be gone through instant by instant.
class Instants {
 public:
  /// Refers to both.
  Instants(const Recording& recording, const std::vector<Id>& samples);

  /// Calls `visit` with each Instant.
  template <typename Visit>
  void for_each(Visit visit) const {
    Instant instant;
    const auto moment = [&](Id id) { return instant_of(recording_, id); };
    const auto process = [&](Id id) { return recording_.threads[recording_.samples[id].thread].process; };
    for_each_run(sorted_.empty() ? given_ : sorted_, moment, [&](std::span<const Id> together) {
      instant.clear();
      for_each_run(together, process, [&](std::span<const Id> own) { instant.push_back(own); });
      visit(std::as_const(instant));
    });
  }

 private:
  const Recording& recording_;
  const std::vector<Id>& given_;
  std::vector<Id> sorted_;  // Empty where those are in order.
};

/// For each sample, from 0 to 1, how surely the job is waiting on what it does. Each instant has some claim.
std::vector<double> find_claims(const Profile& profile, const JobActivity& activity, const Instants& instants,
                                const std::vector<std::optional<Id>>& holders);

}  // namespace stackshot
