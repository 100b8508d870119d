#pragma once

// Which threads have a claim to an instant. docs/parallel.md states the rules.

#include <optional>
#include <span>
#include <vector>

#include "activity.hpp"

namespace stackshot {

/// The samples of one instant, by process.
using Instant = std::vector<std::span<const Id>>;

/// For each sample, from 0 to 1, how surely the job is waiting on what it does. Each instant has some claim.
std::vector<double> find_claims(const Profile& profile, const JobActivity& activity,
                                const std::vector<Instant>& instants,
                                const std::vector<std::optional<Id>>& holders);

}  // namespace stackshot
