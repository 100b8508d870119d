#include "stackshot/analysis/profile/overview.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "stackshot/analysis/profile/instants.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/knowledge/launchers.hpp"
#include "stackshot/knowledge/libraries.hpp"
#include "stackshot/knowledge/signals.hpp"
#include "stackshot/knowledge/stan.hpp"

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
    total.throttled = std::max(total.throttled,
                               std::min(window.throttled, window.duration));  // Ranks may share one cgroup.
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
  std::vector<bool> is_seen(profile.sites.size());
  std::vector<Id> sites;
  for (const Trace& trace : profile.traces) {
    for (const Id site : profile.path_of(trace).sites) {
      if (!is_seen[site]) sites.push_back(site);
      is_seen[site] = true;
    }
  }
  std::set<Id> programs;
  for (const Id id : sites) {
    const Module& module = profile.recording.modules[profile.sites[id].module];
    if (module.is_program && !module.has_lines) programs.insert(profile.sites[id].module);
  }
  // Nobody wants to rebuild an interpreter, or a shell.
  for (const Frame& frame : profile.recording.frames) {
    if (frame.role == FrameRole::interpreter)
      programs.erase(profile.recording.functions[frame.function].module);
  }
  std::erase_if(programs, [&](Id id) {
    const Module& module = profile.recording.modules[id];
    return is_interpreter(module) || (profile.recording.processes.size() > 1 && is_launcher(module.name())) ||
           is_stan_program(profile.recording, id);
  });
  overview.programs_without_lines.assign(programs.begin(), programs.end());
  overview.newer_sources = newer_sources(profile, sites);
}

std::size_t brief_idle_threads(const Profile& profile) {
  constexpr std::size_t kLeastPercentOfCounted = 20;
  if (profile.wall) return 0;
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
  std::vector<bool> has_sample(recording.processes.size());
  for (const Sample& sample : recording.samples) has_sample[recording.threads[sample.thread].process] = true;
  std::set<int> ranks;
  for (Id id = 0; id < has_sample.size(); ++id) {
    if (has_sample[id] && recording.processes[id].rank) ranks.insert(*recording.processes[id].rank);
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

template <typename Condition>
std::vector<Id> samples_where(const Recording& recording, Condition holds) {
  std::vector<Id> samples;
  samples.reserve(recording.samples.size());
  for (Id id = 0; id < recording.samples.size(); ++id) {
    if (holds(recording.samples[id])) samples.push_back(id);
  }
  return samples;
}

std::size_t instants_between_from_and_to(const Profile& profile) {
  const auto is_between = [&](const Sample& sample) { return profile.selection.includes_time(sample.time); };
  std::size_t instants = 0;
  for_each_instant(profile.recording, samples_where(profile.recording, is_between),
                   [&](std::span<const Id>) { ++instants; });
  return instants;
}

bool counts_whole_job(const Profile& profile, const Overview& overview) {
  const Selection& selection = profile.selection;
  const bool counts_a_part = selection.state || selection.relative || !selection.ignore.empty() ||
                             !selection.threads.empty() || !selection.ranks.empty();
  const bool has_all_ranks = profile.weight_by_rank.empty() ||
                             (profile.weight_by_rank.size() > 1 && overview.missing_ranks.empty() &&
                              profile.recording.windows.size() == 1);
  return !counts_a_part && overview.covers_window && has_all_ranks && !profile.all_idle;
}

/// Threads that take turns, as the programs of a script do, are as good as one.
bool is_serial(const Profile& profile, const Overview& overview) {
  return overview.counts_whole_job && profile.weight_by_rank.empty() &&
         (profile.wall ? !profile.wall->is_parallel
                       : profile.counted.size() * 100 <= profile.instants * kMostSerialPercent);
}

std::vector<Id> processes_of(const Recording& recording, const std::vector<bool>& threads) {
  std::set<Id> processes;
  for (Id id = 0; id < threads.size(); ++id) {
    if (threads[id]) processes.insert(recording.threads[id].process);
  }
  return {processes.begin(), processes.end()};
}

/// `is_counted` is by thread.
void add_up_usage(const Profile& profile, std::vector<bool> is_counted, Overview& overview) {
  const Recording& recording = profile.recording;
  std::map<std::size_t, std::size_t> instants_by_running;
  std::size_t instants = 0;
  for_each_instant(recording, profile.listed, [&](std::span<const Id> together) {
    std::size_t running = 0;
    for (const Id id : together) {
      const Sample& sample = recording.samples[id];
      if (profile.wall && profile.wall->parts[id].waits) is_counted[sample.thread] = true;
      if (sample.state == ThreadState::running) ++running;
    }
    if (running == 0) return;
    ++instants_by_running[running];
    ++instants;
  });
  for (std::size_t quieter = 0; const auto& [running, count] : instants_by_running) {
    if (quieter <= instants * 3 / 4) overview.running = running;
    quieter += count;
  }
  overview.taking_part = processes_of(recording, is_counted);
  for (Id id = 0; id < is_counted.size(); ++id) {
    if (!is_counted[id]) continue;
    const Usage usage = recording.threads[id].usage.value_or(Usage());
    overview.usage.user += usage.user;
    overview.usage.kernel += usage.kernel;
    overview.usage.queued += usage.queued;
    overview.usage.page_faults += usage.page_faults;
  }
}

void find_ends(const Recording& recording, Overview& overview) {
  std::set<std::pair<Id, int>> pids;
  for (const Process& process : recording.processes) pids.emplace(process.window, process.pid);
  for (Id id = 0; id < recording.processes.size(); ++id) {
    const Process& process = recording.processes[id];
    const bool is_command = !pids.contains({process.window, process.parent_pid});
    if (is_command) overview.commands.push_back(id);
    if (!process.exit) continue;
    const Exit& exit = *process.exit;
    if (exit.signal ? is_command || is_crash(*exit.signal) : is_command && exit.status.value_or(0) != 0)
      overview.bad_ends.push_back(id);
  }
}

/// Threads are read one after another, so a cycle counts only where it lasts.
std::vector<Id> lasting_deadlock(const Profile& profile) {
  const Recording& recording = profile.recording;
  std::map<Id, std::uint32_t> last;  // By thread.
  const std::vector<std::vector<Id>>& cycles = profile.model->deadlocks;
  if (cycles.empty()) return {};
  for (const Sample& sample : recording.samples) last[sample.thread] = sample.instant;
  std::set<Id> seen;
  for (const std::vector<Id>& cycle : cycles) {
    const Sample& first = recording.samples[cycle.front()];
    const bool is_repeat = !seen.insert(first.thread).second;
    if (first.instant == last[first.thread] && (is_repeat || first.instant == 0)) return cycle;
  }
  return {};
}

bool waits_for_unseen_children(const Profile& profile, const Overview& overview) {
  const Recording& recording = profile.recording;
  if (overview.commands.size() < recording.processes.size()) return false;
  const auto waits = std::ranges::count_if(profile.counted, [&](Id id) {
    return recording.samples[id].state == ThreadState::blocked &&
           blocker_of(recording, recording.samples[id]) == Blocker::child;
  });
  return 2 * waits > std::ssize(profile.counted);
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
  std::vector<bool> threads(recording.threads.size());
  for (const Id sample : profile.counted) threads[recording.samples[sample].thread] = true;
  overview.threads = static_cast<std::size_t>(std::ranges::count(threads, true));
  overview.processes = processes_of(recording, threads);
  for (const ThreadGroup& group : profile.idle) overview.idle_threads += group.threads.size();
  overview.brief_idle_threads = brief_idle_threads(profile);
  count_stack_ends(profile, overview);
  check_sources(profile, overview);
  overview.missing_ranks = missing_ranks(recording);
  overview.all_instants = instants_between_from_and_to(profile);
  overview.covers_window = profile.instants * 100 >= overview.all_instants * kLeastCoveredPercent;
  // Recordings of unrelated jobs that ran at once have no clock in common.
  const bool has_one_clock = profile.total_weight <= overview.window.duration * 1.5;
  overview.counts_whole_job = has_one_clock && counts_whole_job(profile, overview);
  overview.is_serial = is_serial(profile, overview);
  add_up_usage(profile, std::move(threads), overview);
  find_ends(recording, overview);
  overview.deadlock = lasting_deadlock(profile);
  overview.waits_for_unseen_children = waits_for_unseen_children(profile, overview);
  return overview;
}

double missed_part(const Recording& recording) {
  double all = 0;
  double missed = 0;
  for (const Window& window : recording.windows) {
    all += window.duration;
    if (window.missed > 0) missed += window.duration;
  }
  const auto has_missed = [&](const Sample& sample) {
    return recording.windows[recording.process_of(sample).window].missed > 0;
  };
  for_each_instant(recording, samples_where(recording, has_missed), [&](std::span<const Id> together) {
    missed -= recording.samples[together.back()].weight;
  });
  return missed > 0 ? missed / all : 0;
}

}  // namespace stackshot
