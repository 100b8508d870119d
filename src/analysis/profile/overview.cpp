#include "stackshot/analysis/profile/overview.hpp"

#include <algorithm>
#include <set>

#include "stackshot/analysis/profile/threads.hpp"

namespace stackshot {
namespace {

Window add_up(std::vector<Window> windows) {
  std::ranges::sort(windows, {}, &Window::started);
  Window total{.whole_run = !windows.empty()};
  if (windows.empty()) return total;
  total.started = windows.front().started;
  double covered = 0;  // Up to this long after the first start.
  for (const Window& window : windows) {
    const double start = window.started - total.started;
    const double end = std::max(covered, start + window.duration);
    total.duration += end - std::max(covered, start);
    covered = end;
    total.rate = window.rate;
    total.instants += window.instants;
    total.missed += window.missed;
    total.late += window.late;
    total.stops += window.stops;
    total.paused += window.paused;
    total.short_transfers += window.short_transfers;
    for (const auto& [call, stops] : window.disturbed) total.disturbed[call] += stops;
    total.unseen += window.unseen;
    total.throttled = std::max(total.throttled, window.throttled);  // Ranks may share one cgroup.
    total.processors = windows.size() == 1 ? window.processors : 0;
    total.slowed |= window.slowed;
    total.whole_run &= window.whole_run;
  }
  return total;
}

void count_stack_ends(const Profile& profile, Overview& overview) {
  std::map<std::pair<StackEnd, std::string_view>, std::size_t> faults;
  for (const Id sample : profile.counted) {
    const Path& path = profile.paths[profile.path_of_sample[sample]];
    const Stack& stack = profile.recording.stacks[path.stack];
    if (path.joined_at) ++overview.joined;
    if (stack.end == StackEnd::complete) continue;
    ++(stack.end == StackEnd::cut ? overview.cut : overview.inferred);
    ++faults[{stack.end, stack.reason}];
  }
  for (const auto& [fault, samples] : faults) {
    overview.faults.push_back({fault.first, std::string(fault.second), samples});
  }
  std::ranges::stable_sort(overview.faults, std::greater(), &StackFault::samples);
}

void check_sources(const Profile& profile, Overview& overview) {
  std::set<Id> sites;
  for (const Trace& trace : profile.traces)
    sites.insert(profile.path_of(trace).sites.begin(), profile.path_of(trace).sites.end());
  std::set<Id> programs;
  for (const Id id : sites) {
    const Module& module = profile.recording.modules[profile.sites[id].module];
    if (module.is_program && !module.has_lines) programs.insert(profile.sites[id].module);
  }
  overview.programs_without_lines.assign(programs.begin(), programs.end());
  overview.newer_sources = newer_sources(profile, {sites.begin(), sites.end()});
}

std::size_t brief_idle_threads(const Profile& profile) {
  constexpr std::size_t kLeastPercentOfCounted = 20;
  const Recording& recording = profile.recording;
  std::vector<std::size_t> samples_of(recording.threads.size());
  for (const Sample& sample : recording.samples) ++samples_of[sample.thread];
  std::size_t threads = 0;
  std::size_t samples = 0;
  for (const ThreadGroup& group : profile.idle) {
    for (const Id thread : group.threads) {
      const Window& window = recording.windows[recording.processes[recording.threads[thread].process].window];
      if (is_main_thread(recording, thread) || 2 * samples_of[thread] > window.instants) continue;
      ++threads;
      samples += samples_of[thread];
    }
  }
  return samples * 100 >= profile.counted.size() * kLeastPercentOfCounted ? threads : 0;
}

std::vector<std::pair<int, int>> missing_ranks(const Recording& recording) {
  std::set<int> ranks;
  for (const Sample& sample : recording.samples) {
    if (const std::optional<int> rank = recording.process_of(sample).rank) ranks.insert(*rank);
  }
  std::vector<std::pair<int, int>> gaps;
  int last = -1;
  for (const int rank : ranks) {
    if (ranks.size() > 1 && rank > last + 1) gaps.emplace_back(last + 1, rank - 1);
    last = rank;
  }
  return gaps;
}

/// A helper thread that lives for a moment does not make a program parallel.
constexpr std::size_t kMostSerialPercent = 105;

constexpr std::size_t kLeastCoveredPercent = 90;

std::size_t instants_between_from_and_to(const Profile& profile) {
  std::set<std::pair<Id, std::uint32_t>> instants;
  for (const Sample& sample : profile.recording.samples) {
    if (profile.selection.includes_time(sample.time))
      instants.emplace(profile.recording.process_of(sample).window, sample.instant);
  }
  return instants.size();
}

/// Threads that take turns, as the programs of a script do, are as good as one.
bool is_serial(const Profile& profile, const Overview& overview) {
  const Selection& selection = profile.selection;
  const bool counts_a_part = selection.state || selection.relative || !selection.ignore.empty() ||
                             !selection.threads.empty() || !selection.ranks.empty();
  const bool is_one_of_many = std::ranges::any_of(
      overview.processes, [&](Id process) { return profile.recording.processes[process].rank.has_value(); });
  return !counts_a_part && overview.covers_window && !is_one_of_many && !profile.all_idle &&
         profile.counted.size() * 100 <= profile.instants * kMostSerialPercent &&
         profile.total_weight <= overview.window.duration * 1.5;
}

}  // namespace

std::vector<Id> newer_sources(const Profile& profile, const std::vector<Id>& sites) {
  std::set<Id> files;
  for (const Id id : sites) {
    const Site& site = profile.sites[id];
    if (site.mine && site.file && profile.recording.files[*site.file].newer_than_program)
      files.insert(*site.file);
  }
  return {files.begin(), files.end()};
}

Overview overview_of(const Profile& profile) {
  const Recording& recording = profile.recording;
  Overview overview{.window = add_up(recording.windows)};
  std::set<Id> threads;
  for (const Id sample : profile.counted) threads.insert(recording.samples[sample].thread);
  std::set<Id> processes;
  for (const Id thread : threads) processes.insert(recording.threads[thread].process);
  overview.threads = threads.size();
  overview.processes.assign(processes.begin(), processes.end());
  for (const ThreadGroup& group : profile.idle) overview.idle_threads += group.threads.size();
  overview.brief_idle_threads = brief_idle_threads(profile);
  count_stack_ends(profile, overview);
  check_sources(profile, overview);
  overview.missing_ranks = missing_ranks(recording);
  overview.all_instants = instants_between_from_and_to(profile);
  overview.covers_window = profile.instants * 100 >= overview.all_instants * kLeastCoveredPercent;
  overview.is_serial = is_serial(profile, overview);
  return overview;
}

}  // namespace stackshot
