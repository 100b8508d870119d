// The rows of the threads that do not work: those that wait for the job, and the idle.

#include <algorithm>
#include <functional>
#include <map>

#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/support/interner.hpp"

namespace stackshot {
namespace {

constexpr double kFewestThreads = 0.05;

std::optional<Id> usual_holder(const Profile& profile, const std::vector<Id>& samples) {
  std::map<std::optional<Id>, std::size_t> counts;
  for (const Id sample : samples) {
    const std::optional<Id> holder = profile.activity(sample).holder;
    if (!holder || profile.paths[profile.path_of_sample[sample]].call == WaitCall::join) continue;
    const std::optional<Id> site = telling_site(profile, profile.paths[profile.path_of_sample[*holder]]);
    if (2 * ++counts[site] > samples.size()) return site;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Id> telling_site(const Profile& profile, const Path& path) {
  if (path.sites.empty()) return std::nullopt;
  if (const std::size_t depth = library_depth(profile, path); depth < path.sites.size())
    return path.sites[depth];
  if (const auto entry = mpi_entry(profile, path)) return path.sites[*entry];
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

WaitRow wait_row_of(const Profile& profile, const Path& path) {
  if (path.wait != OpenMpWait::none) return {.label = std::string(to_string(path.wait))};
  const bool is_gil = path.call == WaitCall::lock && std::ranges::any_of(path.frames, [&](Id frame) {
                        return profile.names[profile.recording.frames[frame].function].plain == kGilWait;
                      });
  return {telling_site(profile, path),
          is_gil ? "waiting for the GIL: threads take turns in Python, and processes would not" : ""};
}

std::vector<WaitRow> wait_rows(const Profile& profile) {
  std::vector<WaitRow> rows;
  if (!profile.wall || !(profile.wall->is_parallel || profile.matched.empty())) return rows;
  Interner<std::pair<std::optional<Id>, std::string>> known;
  std::vector<std::optional<Id>> row_of_path(profile.paths.size());
  for (const Id sample : profile.listed) {
    if (!profile.wall->parts[sample].waits) continue;
    const Id path = profile.path_of_sample[sample];
    if (!row_of_path[path]) {
      const WaitRow row = wait_row_of(profile, profile.paths[path]);
      row_of_path[path] = known.intern(rows, {row.site, row.label}, [&] { return WaitRow(row); });
    }
    WaitRow& row = rows[*row_of_path[path]];
    row.samples.push_back(sample);
    row.threads += profile.thread_time_of(sample) / profile.wall->seconds;
  }
  std::erase_if(rows, [&](const WaitRow& row) {
    return row.threads < kFewestThreads || (row.samples.size() < 2 && profile.instants >= kFewInstants) ||
           (!row.site && row.label.empty());
  });
  for (WaitRow& row : rows) {
    row.holder = usual_holder(profile, row.samples);
    row.spread = spread_of_samples(profile, row.samples);
  }
  std::ranges::stable_sort(rows, std::greater(), &WaitRow::threads);
  return rows;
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

}  // namespace stackshot
