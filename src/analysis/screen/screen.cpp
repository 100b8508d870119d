#include "stackshot/analysis/screen/screen.hpp"

#include <algorithm>
#include <map>

#include "stackshot/analysis/profile/statistics.hpp"

#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/mpi.hpp"

namespace stackshot {
namespace {

/// Imports take so much of a script's run that its outer lines never reach the trunk. So such a line stands
/// just after the line under it that has much of its time. Gives the seconds by which a row is placed.
double standing_of(const Profile& profile, const ScreenRow& row) {
  constexpr double kMuch = 0.4;
  if (!is_script(profile.sites[row.sites.back()].language)) return row.share.seconds;
  std::map<Id, double> innermost;
  for (const Id trace : row.traces) {
    const Path& path = profile.path_of(profile.traces[trace]);
    innermost[path.sites[library_depth(profile, path)]] += profile.traces[trace].weight;
  }
  const auto [site, seconds] =
      *std::ranges::max_element(innermost, {}, [](const auto& entry) { return entry.second; });
  return site == row.sites.back() || seconds < kMuch * row.share.seconds ? row.share.seconds
                                                                         : seconds * (1 - 1e-6);
}

void put_script_callers_later(const Profile& profile, std::vector<ScreenRow>& rows) {
  std::map<Id, long long> order;
  for (const ScreenRow& row : rows)
    order[row.sites.back()] = share_order(profile.share_of(0, standing_of(profile, row)));
  std::ranges::stable_sort(rows, {}, [&](const ScreenRow& row) { return order[row.sites.back()]; });
}

/// A function that has a row is not in the trunk too.
void end_trunk_at_rows(const Profile& profile, Screen& screen) {
  const auto has_row = [&](Id site) {
    return std::ranges::any_of(screen.libraries, [&](const ScreenRow& row) {
      return profile.sites[row.sites.back()].function == profile.sites[site].function;
    });
  };
  screen.trunk.erase(std::ranges::find_if(screen.trunk, has_row), screen.trunk.end());
}

}  // namespace

bool is_seen_enough(const Profile& profile, const Share& share) {
  return profile.matched.size() < kFewInstants ||
         (share.hits >= 2 && part_of_matched(profile, share) >= 0.01);
}

double part_of_matched(const Profile& profile, const Share& share) {
  return share.seconds / profile.focus.seconds + 1e-9;
}

std::size_t library_depth(const Profile& profile, const Path& path) {
  const auto own = std::ranges::find_if(path.sites, [&](Id site) { return profile.sites[site].mine; });
  return static_cast<std::size_t>(own - path.sites.begin());
}

std::optional<std::size_t> mpi_entry(const Profile& profile, const Path& path) {
  for (std::size_t index = library_depth(profile, path); index-- > 0;) {
    const Frame& frame = profile.recording.frames[path.frames[index]];
    if (!profile.recording.module_of(frame).is_program && is_mpi_call(profile.names[frame.function].plain))
      return index;
  }
  return std::nullopt;
}

bool is_startup(const Profile& profile, const Site& site) {
  const Recording& recording = profile.recording;
  if (site.mine || !site.function || is_script(site.language)) return false;
  return recording.functions[*site.function].name.empty()
             ? is_runtime_module(recording.modules[site.module])
             : is_startup_function(profile.names[*site.function].plain);
}

Screen fold_screen(const Profile& profile) {
  Screen screen{.waits = wait_rows(profile), .idle = idle_rows(profile)};
  if (profile.traces.empty()) return screen;
  fold_own_code(profile, screen);
  const std::vector<Id> reverse_pass = fold_reverse_pass(profile, screen);
  screen.libraries = library_rows(profile, screen, reverse_pass);
  end_trunk_at_rows(profile, screen);
  screen.kinds = cost_kinds(profile);
  std::vector<ScreenRow*> all;
  for (std::vector<ScreenRow>* rows :
       {&screen.blocks, &screen.own, &screen.libraries, &screen.operators, &screen.kinds}) {
    std::ranges::stable_sort(*rows, {}, [](const ScreenRow& row) { return share_order(row.share); });
    for (ScreenRow& row : *rows) all.push_back(&row);
  }
  describe_rows(profile, all);
  put_script_callers_later(profile, screen.own);
  return screen;
}

}  // namespace stackshot
