#include "stackshot/analysis/query/neighbours.hpp"

#include <algorithm>

#include "stackshot/analysis/profile/tally.hpp"

namespace stackshot {
namespace {

std::vector<Row> rows_of(const Profile& profile, const Tally<Id>& tally) {
  std::vector<Row> rows;
  for (auto& entry : tally.ranked(profile))
    rows.push_back({entry.key, entry.share, {}, std::move(entry.traces)});
  return rows;
}

}  // namespace

Neighbours find_neighbours(const Profile& profile, const SiteGroup& target) {
  Tally<Id> callers;
  Tally<Id> own_callers;
  Tally<Id> lines;
  Tally<Id> callees;
  std::vector<Id> on;
  std::vector<Id> innermost;
  bool library_between = false;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    const std::vector<Id>& sites = profile.path_of(profile.traces[trace]).sites;
    std::optional<std::size_t> outermost;
    for (std::size_t index = 0; index < sites.size(); ++index) {
      if (!target.has(sites[index])) continue;
      outermost = index;
      lines.add(sites[index], trace);
      if (index > 0) callees.add(sites[index - 1], trace);
      if (index + 1 < sites.size()) callers.add(sites[index + 1], trace);
    }
    if (!outermost) continue;
    on.push_back(trace);
    if (target.has(sites.front())) innermost.push_back(trace);
    const auto caller = sites.begin() + std::ptrdiff_t(*outermost + 1);
    const auto own = std::find_if(caller, sites.end(), [&](Id site) { return profile.sites[site].mine; });
    if (own == sites.end()) continue;
    own_callers.add(*own, trace);
    library_between |= own != caller;
  }
  return {profile.share_of(on),
          profile.share_of(innermost),
          rows_of(profile, callers),
          library_between ? rows_of(profile, own_callers) : std::vector<Row>(),
          target.kind == SiteGroup::Kind::function ? rows_of(profile, lines) : std::vector<Row>(),
          rows_of(profile, callees)};
}

}  // namespace stackshot
