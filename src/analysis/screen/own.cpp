// The trunk and the rows of the user's own lines.

#include <algorithm>
#include <set>

#include "stackshot/analysis/profile/tally.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/openmp.hpp"

namespace stackshot {
namespace {

/// A caller and its callee are one row where the callee has this much of the caller's time, and the reverse.
constexpr double kSameRow = 0.9;
/// An own line with this much of the time is hot enough to stand for the trunk line above it.
constexpr double kHot = 0.2;
/// A line in the trunk keeps its row where it executes for this much of the time,
constexpr double kExecuting = 0.05;
/// or where it is the user's innermost for this much.
constexpr double kMostlyInnermost = 0.5;
/// unless a library under it calls the user's code for this much.
constexpr double kCalledBack = 0.05;

/// For each own site, the own site that most often leads to it and the time that they share.
using Callers = std::map<Id, std::pair<Id, double>>;

class OwnCode {
 public:
  explicit OwnCode(const Profile& profile)
      : profile_(profile), ranking_(rank_sites(profile)), rows_(profile.sites.size()) {
    for (const Row& row : ranking_) rows_[row.site] = &row;
    for (const Trace& trace : profile.traces) {
      const Path& path = profile.path_of(trace);
      const std::size_t depth = library_depth(profile, path);
      if (depth < path.sites.size()) innermost_weight_[path.sites[depth]] += trace.weight;
    }
  }

  void fold(Screen& screen) const {
    screen.trunk = trunk();
    screen.trunk_is_on_all = std::ranges::all_of(
        screen.trunk, [&](Id site) { return rows_[site]->share.hits == profile_.matched.size(); });
    for (std::vector<Id>& chain : chains({screen.trunk.begin(), screen.trunk.end()})) {
      const Row& row = *rows_[chain.back()];
      if (chain.size() == 1 && repeats_a_line(row, screen.own)) continue;
      screen.own.push_back({.sites = std::move(chain),
                            .share = row.share,
                            .traces = row.traces,
                            .calls = library_calls(profile_, row.site, row.traces)});
    }
  }

 private:
  double part(Id site) const { return part_of_matched(profile_, rows_[site]->share); }
  bool is_common(Id site) const { return part(site) >= kNearlyAll; }
  bool is_mine(Id site) const { return profile_.sites[site].mine; }

  bool share_a_line(Id first, Id second) const {
    return profile_.sites[first].file && profile_.sites[first].file == profile_.sites[second].file &&
           profile_.sites[first].line == profile_.sites[second].line;
  }

  /// Whether the row is a part of one for the same line, as that of a lambda written inside a call is.
  bool repeats_a_line(const Row& row, const std::vector<ScreenRow>& earlier) const {
    return std::ranges::any_of(earlier, [&](const ScreenRow& other) {
      return share_a_line(other.sites.back(), row.site) && std::ranges::includes(other.traces, row.traces);
    });
  }

  /// From the outside in, the sites of a stack that shows as many of the common ones as any.
  std::vector<Id> typical_stack() const {
    std::vector<std::size_t> common(profile_.traces.size());
    for (const Row& row : ranking_) {
      if (!is_common(row.site)) break;
      for (const Id trace : row.traces) ++common[trace];
    }
    Id best = 0;
    for (Id trace = 0; trace < common.size(); ++trace) {
      const auto merit = [&](Id id) { return std::pair(common[id], profile_.traces[id].weight); };
      if (merit(trace) > merit(best)) best = trace;
    }
    const std::vector<Id>& sites = profile_.path_of(profile_.traces[best]).sites;
    return {sites.rbegin(), sites.rend()};
  }

  bool keeps_its_row(Id site) const {
    const auto innermost = innermost_weight_.find(site);
    return part_of_matched(profile_, rows_[site]->self) >= kExecuting ||
           (innermost != innermost_weight_.end() &&
            innermost->second >= kMostlyInnermost * profile_.focus.seconds && !starts_the_job(site));
  }

  /// A line that hands the whole job to a solver, which then calls the user's code, is context. One that
  /// calls std::sort or qsort is not.
  bool starts_the_job(Id site) const {
    double called_back = 0;
    for (const Id trace : rows_[site]->traces) {
      const Path& path = profile_.path_of(profile_.traces[trace]);
      const auto index = static_cast<std::size_t>(std::ranges::find(path.sites, site) - path.sites.begin());
      if (library_depth(profile_, path) >= index) continue;
      const Site& callee = profile_.sites[path.sites[index - 1]];
      if (!callee.mine && !is_runtime_module(profile_.recording.modules[callee.module]) &&
          !is_template_library(profile_.names[*callee.function].plain) &&
          !is_openmp_runtime(profile_.recording, profile_.recording.functions[*callee.function])) {
        called_back += profile_.traces[trace].weight;
      }
    }
    return called_back >= kCalledBack * profile_.focus.seconds;
  }

  std::vector<Id> trunk() const {
    std::vector<Id> sites;
    std::set<Id> seen;
    bool has_hot_line = std::ranges::any_of(ranking_, [&](const Row& row) {
      return is_mine(row.site) && !is_common(row.site) && part(row.site) >= kHot;
    });
    for (const Id site : typical_stack()) {
      // What lies inside a fork in the user's code is not outer, however common it is.
      if (is_mine(site) && (!is_common(site) || keeps_its_row(site))) {
        has_hot_line |= is_common(site);
        break;
      }
      has_hot_line = has_hot_line || (innermost_weight_.contains(site) && starts_the_job(site));
      if (is_common(site) && seen.insert(site).second) sites.push_back(site);
    }
    if (!has_hot_line) {
      const auto own = std::find_if(sites.rbegin(), sites.rend(), [&](Id site) { return is_mine(site); });
      if (own != sites.rend()) sites.erase(own.base() - 1, sites.end());
    }
    std::erase_if(sites, [&](Id site) { return is_startup(profile_, profile_.sites[site]); });
    return sites;
  }

  Callers main_callers() const {
    Tally<std::pair<Id, Id>> calls;
    for (Id trace = 0; trace < profile_.traces.size(); ++trace) {
      std::optional<Id> callee;
      for (const Id site : profile_.path_of(profile_.traces[trace]).sites) {
        if (!is_mine(site)) continue;
        if (callee && callee != site) calls.add({*callee, site}, trace);
        callee = site;
      }
    }
    Callers callers;
    for (const auto& call : calls.ranked(profile_)) {
      callers.try_emplace(call.key.first, call.key.second, call.share.seconds);
    }
    return callers;
  }

  /// The own sites that may have a row, by rank. A few samples from elsewhere can rank a callee above the
  /// caller that has nearly all of its time, and then that caller goes first.
  std::vector<Id> callers_first(const Callers& callers, const std::set<Id>& folded) const {
    std::vector<Id> sites;
    std::set<Id> seen = folded;
    for (const Row& row : ranking_) {
      const auto placed = std::ssize(sites);
      for (Id site = row.site;
           is_mine(site) && is_seen_enough(profile_, rows_[site]->share) && seen.insert(site).second;) {
        sites.insert(sites.begin() + placed, site);
        const auto caller = callers.find(site);
        if (caller == callers.end() || caller->second.second < kSameRow * row.share.seconds) break;
        site = caller->second.first;
      }
    }
    return sites;
  }

  /// The own sites outside the trunk, with callers and callees on nearly the same samples strung together.
  std::vector<std::vector<Id>> chains(const std::set<Id>& folded) const {
    const auto callers = main_callers();
    std::vector<std::vector<Id>> result;
    std::map<Id, std::size_t> chain_ending_in;
    for (const Id site : callers_first(callers, folded)) {
      const Row& row = *rows_[site];
      const auto caller = callers.find(row.site);
      const auto end =
          caller == callers.end() ? chain_ending_in.end() : chain_ending_in.find(caller->second.first);
      // Measured against the chain's head, so that many small steps do not add up to a large one.
      if (end != chain_ending_in.end() && !share_a_line(end->first, row.site) &&
          caller->second.second * (1 + 1e-9) >=
              kSameRow * rows_[result[end->second].front()]->share.seconds) {
        result[end->second].push_back(row.site);
        chain_ending_in[row.site] = end->second;
        chain_ending_in.erase(end);
      } else {
        chain_ending_in[row.site] = result.size();
        result.push_back({row.site});
      }
    }
    return result;
  }

  const Profile& profile_;
  std::vector<Row> ranking_;
  std::vector<const Row*> rows_;           // By site.
  std::map<Id, double> innermost_weight_;  // The time for which a site is the user's innermost.
};

}  // namespace

void fold_own_code(const Profile& profile, Screen& screen) { OwnCode(profile).fold(screen); }

}  // namespace stackshot
