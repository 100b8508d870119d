#include "stackshot/analysis/query/diff.hpp"

#include <algorithm>
#include <cmath>

#include <map>
#include <set>
#include <tuple>

#include "matching.hpp"
#include "stackshot/analysis/profile/idle.hpp"
#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/screen/parts.hpp"

namespace stackshot {
namespace {

constexpr double kFalseAlarmChance = 0.05;
/// Seconds are not given where more of a run than this has no samples.
constexpr double kMostMissed = 0.05;

/// For each site, whether it is only ever called from inside its own runtime or template library.
std::vector<bool> internal_sites(const Profile& profile) {
  enum class Kind : std::uint8_t { other, runtime, templates };
  std::vector<Kind> kinds;
  for (const Site& site : profile.sites) {
    const bool is_template =
        !site.mine && site.function && is_template_library(profile.names[*site.function].plain);
    kinds.push_back(is_runtime_module(profile.recording.modules[site.module]) ? Kind::runtime
                    : is_template                                             ? Kind::templates
                                                                              : Kind::other);
  }
  std::vector<bool> internal(kinds.size(), true);
  for (const Trace& trace : profile.traces) {
    const std::vector<Id>& sites = profile.path_of(trace).sites;
    for (std::size_t index = 0; index < sites.size(); ++index) {
      const Kind kind = kinds[sites[index]];
      if (kind == Kind::other || index + 1 == sites.size() || kinds[sites[index + 1]] != kind)
        internal[sites[index]] = false;
    }
  }
  return internal;
}

Share reverse_of(const Profile& profile, const Side& side) {
  if (side.sites.empty() || !profile.is_stan_line(profile.sites[side.sites.front()])) return {};
  std::vector<Id> sites = side.sites;
  std::ranges::sort(sites);
  return reverse_share(profile, sites, side.traces);
}

double cut_part(const Profile& profile) {
  std::vector<Id> cut;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    if (profile.recording.stacks[profile.path_of(profile.traces[trace]).stack].end == StackEnd::cut)
      cut.push_back(trace);
  }
  return profile.share_of(cut).value;
}

/// The parts of one side's time that a site may have had unseen.
struct Doubt {
  double missed = 0;
  double cut = 0;  // Beyond the other side's cut stacks, which are taken to hide the same callers.

  /// Of the shares that the site may truly have, the one that is nearest to `other`.
  double nearest_possible(double share, double other) const {
    return std::clamp(other, share * (1 - missed), (share + cut) * (1 - missed) + missed);
  }
};

/// Holm's method. Sites on the same samples are one comparison.
void mark_significant(std::vector<Change>& changes, std::size_t comparisons, const Profile& base,
                      const Profile& changed) {
  std::vector<std::pair<double, std::size_t>> chances(comparisons);
  const double more_cut = cut_part(changed) - cut_part(base);
  const Doubt of_base{missed_part(base.recording), std::max(-more_cut, 0.0)};
  const Doubt of_changed{missed_part(changed.recording), std::max(more_cut, 0.0)};
  for (const Change& change : changes) {
    const double before = of_base.nearest_possible(change.before.value, change.after.value);
    const double after = of_changed.nearest_possible(change.after.value, before);
    chances[change.sample_set] = {
        chance_of_difference(before, base.observations, after, changed.observations), change.sample_set};
  }
  std::ranges::sort(chances);
  std::vector<bool> significant(comparisons);
  for (std::size_t index = 0; index < comparisons; ++index) {
    if (!(chances[index].first * double(comparisons - index) <= kFalseAlarmChance)) break;
    significant[chances[index].second] = true;
  }
  for (Change& change : changes) change.significant = significant[change.sample_set];
}

}  // namespace

std::pair<Profile, Profile> analyze_alike(const Recording& before, const Recording& after,
                                          Selection selection) {
  Profile base = analyze(before, selection);
  Profile changed = analyze(after, selection);
  for (const Profile* profile : {&base, &changed}) {
    for (const ThreadGroup& group : profile->idle)
      selection.idle_waits.insert(name_of_wait(*profile, group.sample));
  }
  return {reselect(std::move(base), selection), reselect(std::move(changed), selection)};
}

std::optional<double> scale_to_seconds(const Recording& recording) {
  const double missed = missed_part(recording);
  if (recording.windows.empty() || !std::ranges::all_of(recording.windows, &Window::whole_run) ||
      missed > kMostMissed)
    return std::nullopt;
  return 1 / (1 - missed);
}

std::vector<Change> compare(const Profile& base, const Profile& changed) {
  const std::vector<bool> internal_before = internal_sites(base);
  const std::vector<bool> internal_after = internal_sites(changed);
  std::vector<Change> changes;
  std::map<std::pair<std::vector<Id>, std::vector<Id>>, std::size_t> evidence;
  for (auto& [before, after] : match_sites(base, changed)) {
    Change change{.before = base.share_of(before.traces), .after = changed.share_of(after.traces)};
    if (!before.sites.empty()) change.base_site = before.sites.front();
    if (!after.sites.empty()) change.new_site = after.sites.front();
    change.is_internal = (!change.base_site || internal_before[*change.base_site]) &&
                         (!change.new_site || internal_after[*change.new_site]);
    change.reverse_before = reverse_of(base, before);
    change.reverse_after = reverse_of(changed, after);
    change.base_sites = std::move(before.sites);
    change.new_sites = std::move(after.sites);
    change.sample_set =
        evidence.try_emplace({std::move(before.traces), std::move(after.traces)}, evidence.size())
            .first->second;
    changes.push_back(std::move(change));
  }
  mark_significant(changes, evidence.size(), base, changed);
  std::ranges::stable_sort(changes, std::greater(), [](const Change& change) {
    return std::llround(std::abs(change.after.value - change.before.value) * 1e9);
  });
  return changes;
}

std::vector<ChangeWithWall> compare_both_ways(const Profile& base, const Profile& changed) {
  const std::vector<Change> by_wall = compare(by_wall_clock(base), by_wall_clock(changed));
  std::vector<const Change*> of_base_site(base.sites.size());
  std::vector<const Change*> of_new_site(changed.sites.size());
  for (const Change& change : by_wall) {
    for (const Id site : change.base_sites) of_base_site[site] = &change;
    for (const Id site : change.new_sites) of_new_site[site] = &change;
  }
  std::set<const Change*> used;
  const auto find = [&](const std::vector<Id>& sites,
                        const std::vector<const Change*>& of_site) -> const Change* {
    const auto site = std::ranges::find_if(sites, [&](Id id) { return of_site[id] != nullptr; });
    return site == sites.end() ? nullptr : *used.insert(of_site[*site]).first;
  };
  std::vector<ChangeWithWall> changes;
  for (Change& change : compare(base, changed)) {
    const Change* first = find(change.base_sites, of_base_site);
    const Change* second = find(change.new_sites, of_new_site);
    if (!change.base_site) first = second;
    if (!change.new_site) second = first;
    changes.push_back({std::move(change), first != nullptr ? first->before.value : 0,
                       second != nullptr ? second->after.value : 0});
  }
  for (const Change& change : by_wall) {
    if (!used.contains(&change))
      changes.push_back({{change.base_site, change.new_site}, change.before.value, change.after.value});
  }
  return changes;
}

}  // namespace stackshot
