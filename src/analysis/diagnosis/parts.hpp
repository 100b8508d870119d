#pragma once

// What the kinds of diagnosis share.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/analysis/diagnosis/diagnosis.hpp"

namespace stackshot {

/// A fault is named only where it surely has this much of the run. A tuned program has a little of anything.
inline constexpr double kWorthNaming = 0.15;

inline bool is_worth_naming(const Share& share) { return share.low >= kWorthNaming; }

/// The key with the largest value, in a map that is not empty.
template <typename Key, typename Weight>
const Key& heaviest(const std::map<Key, Weight>& weights) {
  return std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first;
}

/// With the samples, their share and that as its gain. Nothing where they are too few to be worth naming.
std::optional<Finding> finding_on(const Profile& profile, FindingKind kind, std::vector<Id> samples);

/// The user's innermost site on a path, from a level outwards.
std::optional<Id> own_site_of(const Profile& profile, const Path& path, std::size_t level = 0);
/// The innermost site of the user's that most of the samples have, or else the innermost site.
std::optional<Id> commonest_site(const Profile& profile, const std::vector<Id>& samples);

/// The user's, or in a program that has no lines to tell that by.
bool is_of_program(const Profile& profile, Id frame);

/// "thread 4242 (solver)", or "rank 3" for a rank's main thread.
std::string thread_words(const Recording& recording, Id thread);
/// "heat.f90:11", or without a line the function's name.
std::string site_words(const Profile& profile, Id site);
/// "40% of the time".
std::string time_words(const Share& share);

void find_slow_builds(const Profile& profile, std::vector<Finding>& findings);
void find_slow_libraries(const Profile& profile, std::vector<Finding>& findings);
void find_garbage_collection(const Profile& profile, std::vector<Finding>& findings);
void find_swapping(const Profile& profile, std::vector<Finding>& findings);
void find_crowding(const Profile& profile, std::vector<Finding>& findings);
void find_idle_workers(const Profile& profile, std::vector<Finding>& findings);
void find_standstill(const Profile& profile, const Overview& overview, std::vector<Finding>& findings);
void find_known_causes(const Profile& profile, std::vector<Finding>& findings);

}  // namespace stackshot
