#include "stackshot/analysis/screen/screen.hpp"

#include <algorithm>

#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/profile/tally.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/mpi.hpp"
#include "stackshot/support/interner.hpp"

namespace stackshot {
namespace {

std::vector<Part> blocked_parts(const Profile& profile, const std::vector<Id>& traces) {
  std::map<std::optional<Id>, std::pair<std::size_t, double>> by_call;
  for (const Id trace : traces) {
    for (const Id id : profile.traces[trace].samples) {
      const Sample& sample = profile.recording.samples[id];
      if (sample.state != ThreadState::blocked) continue;
      auto& [hits, weight] = by_call[sample.syscall];
      ++hits;
      weight += profile.weight_of(id);
    }
  }
  std::vector<Part> parts;
  parts.reserve(by_call.size());
  for (const auto& [call, total] : by_call) {
    parts.push_back({call ? profile.recording.syscalls[*call] : "no system call",
                     profile.share_of(total.first, total.second)});
  }
  std::ranges::stable_sort(parts, {}, [](const Part& part) { return share_order(part.share); });
  return parts;
}

/// The innermost own site, or failing that the innermost that is more than a way to wait.
std::optional<Id> telling_site(const Profile& profile, const Path& path) {
  if (path.sites.empty()) return std::nullopt;
  if (const std::size_t depth = library_depth(profile, path); depth < path.sites.size())
    return path.sites[depth];
  const auto found = std::ranges::find_if(path.sites, [&](Id id) {
    const Site& site = profile.sites[id];
    return !is_runtime_module(profile.recording.modules[site.module]) &&
           !is_template_library(profile.name_of(site));
  });
  if (found != path.sites.end()) return *found;
  Id entry = path.sites.front();
  for (const Id id : path.sites) {
    if (profile.sites[id].module != profile.sites[entry].module || is_startup(profile, profile.sites[id]))
      break;
    entry = id;
  }
  return entry;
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
  if (site.mine || !site.function) return false;
  return recording.functions[*site.function].name.empty()
             ? is_runtime_module(recording.modules[site.module])
             : is_startup_function(profile.names[*site.function].plain);
}

std::vector<IdleRow> idle_rows(const Profile& profile) {
  std::vector<IdleRow> rows;
  Interner<std::pair<std::optional<Id>, std::optional<Id>>> known;
  for (const ThreadGroup& group : profile.idle) {
    const IdleRow row{telling_site(profile, profile.paths[profile.path_of_sample[group.sample]]),
                      profile.recording.samples[group.sample].syscall};
    std::vector<Id>& threads =
        rows[known.intern(rows, {row.site, row.syscall}, [&] { return IdleRow(row); })].threads;
    threads.insert(threads.end(), group.threads.begin(), group.threads.end());
  }
  return rows;
}

Screen fold_screen(const Profile& profile) {
  Screen screen{.idle = idle_rows(profile)};
  if (profile.traces.empty()) return screen;
  fold_own_code(profile, screen);
  const std::vector<Id> reverse_pass = fold_reverse_pass(profile, screen);
  screen.libraries = library_rows(profile, screen, reverse_pass);
  end_trunk_at_rows(profile, screen);
  screen.kinds = cost_kinds(profile);
  for (std::vector<ScreenRow>* rows : {&screen.own, &screen.libraries, &screen.operators, &screen.kinds}) {
    std::ranges::stable_sort(*rows, {}, [](const ScreenRow& row) { return share_order(row.share); });
    for (ScreenRow& row : *rows) {
      row.blocked = blocked_parts(profile, row.traces);
      row.spread = spread_over_ranks(profile, row.traces);
    }
  }
  return screen;
}

}  // namespace stackshot
