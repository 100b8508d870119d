#include "stackshot/analysis/screen/screen.hpp"

#include <algorithm>

#include "stackshot/analysis/profile/statistics.hpp"

#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/mpi.hpp"

namespace stackshot {
namespace {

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
  return screen;
}

}  // namespace stackshot
