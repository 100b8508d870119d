// Costs that no single row shows, because each of many sites pays a little.

#include <algorithm>

#include "stackshot/analysis/profile/tally.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/costs.hpp"

namespace stackshot {
namespace {

constexpr double kLarge = 0.1;
constexpr std::size_t kManySites = 3;
/// Where one site pays more of the cost than this, its own row tells the story.
constexpr double kMostAtOneSite = 0.6;

std::optional<ScreenRow> thin_cost(const Profile& profile, const CostKind& kind) {
  std::vector<bool> is_of_kind;
  for (const Site& site : profile.sites) {
    is_of_kind.push_back(kind.functions.matches(profile.names[*site.function].plain));
  }
  ScreenRow row{.label = kind.label};
  Tally<Id> payers;
  Tally<std::string> functions;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    const Path& path = profile.path_of(profile.traces[trace]);
    const std::size_t depth = library_depth(profile, path);
    for (std::size_t index = depth; index-- > 0;) {
      if (!is_of_kind[path.sites[index]]) continue;
      row.traces.push_back(trace);
      payers.add(path.sites[depth < path.sites.size() ? depth : std::min(index + 1, depth - 1)], trace);
      functions.add(profile.names[*profile.sites[path.sites[index]].function].plain, trace);
      break;
    }
  }
  row.share = profile.share_of(row.traces);
  const auto sites = payers.ranked(profile);
  if (part_of_matched(profile, row.share) < kLarge || sites.size() < kManySites ||
      sites[0].share.seconds > kMostAtOneSite * row.share.seconds) {
    return std::nullopt;
  }
  row.site_count = sites.size();
  for (const auto& function : functions.ranked(profile))
    row.calls.push_back({{function.key, function.share, function.traces}});
  return row;
}

}  // namespace

std::vector<ScreenRow> cost_kinds(const Profile& profile) {
  std::vector<ScreenRow> rows;
  for (const CostKind& kind : known_costs()) {
    if (auto row = thin_cost(profile, kind)) rows.push_back(std::move(*row));
  }
  Tally<OpenMpWait> waits;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    const OpenMpWait wait = profile.path_of(profile.traces[trace]).wait;
    if (wait != OpenMpWait::none) waits.add(wait, trace);
  }
  for (const auto& wait : waits.ranked(profile)) {
    if (is_seen_enough(profile, wait.share)) {
      rows.push_back({.label = std::string(to_string(wait.key)), .share = wait.share, .traces = wait.traces});
    }
  }
  return rows;
}

}  // namespace stackshot
