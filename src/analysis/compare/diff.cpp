#include "stackshot/analysis/compare/diff.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "distributions.hpp"
#include "stackshot/analysis/profile/idle.hpp"
#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/profile/ranking.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/screen/parts.hpp"

namespace stackshot {
namespace {

constexpr double kFalseAlarmChance = 0.05;

double cut_part(const Profile& profile) {
  std::vector<Id> cut;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    if (profile.recording.stacks[profile.path_of(profile.traces[trace]).stack].end == StackEnd::cut)
      cut.push_back(trace);
  }
  return profile.share_of(cut).value;
}

/// The parts of one side's time that a line may have had unseen.
struct Doubt {
  double missed = 0;
  double cut = 0;  // Beyond the other side's cut stacks, which are taken to hide the same callers.

  /// Of the amounts of `whole` that the line may truly have, the one that is nearest to `other`.
  double nearest_possible(double amount, double other, double whole) const {
    return std::clamp(other, amount * (1 - missed), (amount + cut * whole) * (1 - missed) + missed * whole);
  }
};

/// A line's amounts on both sides, and how likely noise is to put them so far apart.
struct Difference {
  double before = 0;
  double after = 0;
  double margin = 0;
  double chance = 1;
};

/// Weighs traces in seconds, given the runs, and otherwise in shares.
class Balance {
 public:
  Balance(const Profile& base, const Profile& changed) : base_(base), changed_(changed) {
    const double more_cut = cut_part(changed) - cut_part(base);
    of_base_ = {missed_part(base.recording), std::max(-more_cut, 0.0)};
    of_changed_ = {missed_part(changed.recording), std::max(more_cut, 0.0)};
  }
  explicit Balance(const Diff& diff) : Balance(diff.base.profile, diff.changed.profile) {
    if (diff.in_seconds()) runs_ = &diff;
  }

  Difference weigh(const Presence& presence) const {
    return runs_ != nullptr ? in_seconds(presence) : in_shares(presence);
  }

  std::vector<Change> changes(const std::vector<Line>& lines, const std::vector<Presence>& presence) const {
    std::vector<Change> changes;
    std::vector<double> chances;
    for (Id id = 0; id < lines.size(); ++id) {
      const Difference difference = weigh(presence[id]);
      chances.push_back(difference.chance);
      changes.push_back({.line = id,
                         .before = difference.before,
                         .after = difference.after,
                         .margin = difference.margin,
                         .base_share = base_.share_of(presence[id][0]),
                         .new_share = changed_.share_of(presence[id][1]),
                         .base_reverse = reverse_of(base_, lines[id].sites[0], presence[id][0]),
                         .new_reverse = reverse_of(changed_, lines[id].sites[1], presence[id][1])});
    }
    const double highest = highest_significant(chances, presence);
    for (Change& change : changes) change.is_changed = chances[change.line] <= highest;
    return changes;
  }

 private:
  static Share reverse_of(const Profile& profile, std::vector<Id> sites, const std::vector<Id>& traces) {
    if (sites.empty() || !profile.is_stan_line(profile.sites[sites.front()])) return {};
    std::ranges::sort(sites);
    return reverse_share(profile, sites, traces);
  }

  /// Holm's method. Lines on the same samples are one comparison.
  static double highest_significant(const std::vector<double>& by_line,
                                    const std::vector<Presence>& presence) {
    std::map<std::reference_wrapper<const Presence>, double, std::less<Presence>> distinct;
    for (std::size_t line = 0; line < presence.size(); ++line)
      distinct.emplace(presence[line], by_line[line]);
    std::vector<double> chances;
    chances.reserve(distinct.size());
    for (const auto& [traces, chance] : distinct) chances.push_back(chance);
    std::ranges::sort(chances);
    double highest = -1;
    for (std::size_t index = 0; index < chances.size(); ++index) {
      if (!(chances[index] * double(chances.size() - index) <= kFalseAlarmChance)) break;
      highest = chances[index];
    }
    return highest;
  }

  /// The variance of an estimate of `share` of the whole. It is not none where no sample or all have it.
  static double share_variance(double share, double observations) {
    const double likely = (std::min(share, 1.0) * observations + 1) / (observations + 2);
    return likely * (1 - likely) / (observations + 2);
  }

  static double sampling_variance(const Runs& runs, const std::vector<double>& seconds) {
    double sum = 0;
    for (std::size_t index = 0; index < seconds.size(); ++index) {
      const Run& run = runs.each[index];
      sum += run.counted * run.counted * share_variance(seconds[index] / run.counted, run.observations);
    }
    return sum / double(seconds.size() * seconds.size());
  }

  Difference in_shares(const Presence& presence) const {
    const double before = base_.share_of(presence[0]).value;
    const double after = changed_.share_of(presence[1]).value;
    const double first = of_base_.nearest_possible(before, after, 1);
    const double second = of_changed_.nearest_possible(after, first, 1);
    const double variance =
        share_variance(before, base_.observations) + share_variance(after, changed_.observations);
    return {before, after, kZ95 * std::sqrt(variance) + std::abs(after - before) - std::abs(second - first),
            chance_of_difference(first, base_.observations, second, changed_.observations)};
  }

  Difference in_seconds(const Presence& presence) const {
    const Measured& base = runs_->base;
    const Measured& changed = runs_->changed;
    const std::vector<double> before = base.seconds_of(presence[0]);
    const std::vector<double> after = changed.seconds_of(presence[1]);
    // Without the digits that only summing put there, no change is exactly none.
    Difference difference{std::round(mean_of(before) * 1e9) / 1e9, std::round(mean_of(after) * 1e9) / 1e9};
    const double first =
        of_base_.nearest_possible(difference.before, difference.after, base.runs.mean_length());
    const double second = of_changed_.nearest_possible(difference.after, first, changed.runs.mean_length());
    const double gap = std::abs(second - first);
    const double sampling = sampling_variance(base.runs, before) + sampling_variance(changed.runs, after);
    const double reach = reach_of_noise(sampling, before, after);
    difference.margin = reach + std::abs(difference.after - difference.before) - gap;
    if (gap > reach) difference.chance = std::erfc(gap / std::sqrt(2 * sampling));
    return difference;
  }

  /// What sampling explains is known. Only the rest of the runs' spread has to be estimated from them, so
  /// only that has few degrees of freedom (Satterthwaite).
  static double reach_of_noise(double sampling, const std::vector<double>& before,
                               const std::vector<double>& after) {
    const double freedom = double(before.size() + after.size()) - 2;
    const double spread = freedom == 0 ? 0
                                       : (sum_of_squares(before) + sum_of_squares(after)) / freedom *
                                             (1 / double(before.size()) + 1 / double(after.size()));
    if (spread <= sampling) return kZ95 * std::sqrt(sampling);
    const double unexplained = 1 - sampling / spread;
    return student_bound(freedom / (unexplained * unexplained), kFalseAlarmChance / 2) * std::sqrt(spread);
  }

  const Profile& base_;
  const Profile& changed_;
  const Diff* runs_ = nullptr;
  Doubt of_base_, of_changed_;
};

Presence without(const Presence& whole, const Presence& part) {
  Presence rest(whole.size());
  for (std::size_t side = 0; side < whole.size(); ++side)
    std::ranges::set_difference(whole[side], part[side], std::back_inserter(rest[side]));
  return rest;
}

/// A caller and its callee tell of one change where neither changed apart from the other.
void fold_changes(Diff& diff, const Balance& balance, const std::vector<Presence>& presence) {
  const auto changed_only_in = [&](Id line, const Presence& common, double amount) {
    const double whole = diff.changes[line].amount();
    if (amount / whole <= 0.5) return false;
    return std::abs(whole - amount) <= std::max((1 - kNearlyAll) * std::abs(whole),
                                                balance.weigh(without(presence[line], common)).margin);
  };
  FoldingEvidence evidence{.tell_the_same = [&](Id caller, Id callee, const Presence& common) {
    if (!diff.changes[caller].is_changed || !diff.changes[callee].is_changed) return false;
    const Difference shared = balance.weigh(common);
    return changed_only_in(caller, common, shared.after - shared.before) &&
           changed_only_in(callee, common, shared.after - shared.before);
  }};
  for (const Change& change : diff.changes) evidence.is_marked.push_back(change.is_changed);
  const std::vector<Fold> folds = fold_lines(diff.profiles(), diff.lines, presence, evidence);
  for (Change& change : diff.changes) change.fold = folds[change.line];
}

/// The largest row that changed the way that the whole did. It is the user's, unless a library's is far
/// larger.
std::optional<std::size_t> find_chief(const Diff& diff) {
  std::optional<std::size_t> chief;
  for (std::size_t index = 0; index < diff.changes.size() && diff.changes[index].is_changed; ++index) {
    const Change& change = diff.changes[index];
    if (!change.fold.has_row || (diff.slowdown && (change.amount() > 0) != (diff.slowdown->ratio > 1)))
      continue;
    if (!chief) chief = index;
    if (change.amount() / diff.changes[*chief].amount() <= 0.5) continue;
    if (name_line(diff.profiles(), diff.lines[change.line]).is_mine) return index;
  }
  return chief;
}

Diff matched(Profile base, Profile changed) {
  Diff diff{Measured(std::move(base)), Measured(std::move(changed))};
  diff.lines = match_lines(diff.profiles());
  if (diff.base.runs.has_seconds() && diff.changed.runs.has_seconds())
    diff.slowdown = find_slowdown(diff.base.runs.lengths(), diff.changed.runs.lengths());
  return diff;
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

Diff compare(const Profile& base, const Profile& changed) {
  Profile before = as_shown(base);
  Profile after = as_shown(changed);
  Diff diff = before.wall.has_value() == after.wall.has_value() ? matched(std::move(before), std::move(after))
                                                                : matched(base, changed);
  const std::vector<Presence> presence = find_presence(diff.profiles(), diff.lines);
  const Balance balance(diff);
  diff.changes = balance.changes(diff.lines, presence);
  fold_changes(diff, balance, presence);
  std::ranges::stable_sort(diff.changes, std::greater(), [](const Change& change) {
    return std::tuple(change.is_changed, std::llround(std::abs(change.amount()) * 1e6), change.fold.has_row,
                      change.before + change.after);
  });
  diff.chief = find_chief(diff);
  return diff;
}

std::vector<Change> compare_shares(const Profile& base, const Profile& changed,
                                   const std::vector<Line>& lines) {
  return Balance(base, changed).changes(lines, find_presence({&base, &changed}, lines));
}

}  // namespace stackshot
