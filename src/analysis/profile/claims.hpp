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

/// Whether a sample waits for the job and could be of use to it, as a library's spare threads could not.
bool is_held_up(const Profile& profile, const JobActivity& activity, Id sample);

}  // namespace stackshot
