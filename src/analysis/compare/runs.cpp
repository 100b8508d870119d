#include "stackshot/analysis/compare/runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "distributions.hpp"
#include "stackshot/analysis/profile/instants.hpp"
#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/knowledge/signals.hpp"

namespace stackshot {
namespace {

/// Fills `each`, with the lengths alone, and `of_window`.
void group_windows(const Recording& recording, Runs& runs) {
  std::vector<std::vector<int>> ranks(recording.windows.size());
  for (const Process& process : recording.processes) {
    if (process.rank) ranks[process.window].push_back(*process.rank);
  }
  std::vector<Id> order(ranks.size());
  std::iota(order.begin(), order.end(), Id{0});
  std::ranges::stable_sort(order, {}, [&](Id id) { return recording.windows[id].started; });
  runs.of_window.resize(ranks.size());
  std::set<int> present;
  double start = 0;
  for (const Id id : order) {
    const Window& window = recording.windows[id];
    const bool joins = !ranks[id].empty() && !present.empty() &&
                       window.started - start <= runs.each.back().seconds &&
                       std::ranges::none_of(ranks[id], [&](int rank) { return present.contains(rank); });
    if (!joins) {
      runs.each.emplace_back();
      present.clear();
      start = window.started;
    }
    present.insert(ranks[id].begin(), ranks[id].end());
    runs.each.back().seconds = std::max(runs.each.back().seconds, window.started - start + window.duration);
    runs.of_window[id] = static_cast<Id>(runs.each.size() - 1);
  }
}

/// A disturbance only adds time, and one such run would hide any change behind its spread. Grubbs's test at
/// 1%, for a run that is also a tenth longer than the next.
void leave_out_straggler(Runs& runs) {
  constexpr std::size_t kLeastRuns = 4;
  if (runs.each.size() < kLeastRuns) return;
  std::vector<double> others = logarithms(runs.lengths());
  const auto slowest = static_cast<Id>(std::ranges::max_element(others) - others.begin());
  const double length = others[slowest];
  others.erase(others.begin() + slowest);
  const auto count = double(others.size());
  const double spread = std::sqrt(sum_of_squares(others) / (count - 1) * (1 + 1 / count));
  if (length - mean_of(others) <= student_bound(count - 1, 0.01 / (count + 1)) * spread ||
      length - std::ranges::max(others) <= std::log(1.1))
    return;
  runs.left_out = runs.each[slowest].seconds;
  runs.each.erase(runs.each.begin() + slowest);
  for (std::optional<Id>& run : runs.of_window) {
    if (run == slowest) run.reset();
    if (run > slowest) --*run;
  }
}

std::string why_no_seconds(const Recording& recording, const Runs& runs) {
  const auto is_whole = [](const Window& window) { return window.whole_run || window.bracketed; };
  if (!std::ranges::all_of(recording.windows, is_whole))
    return "covers neither a whole run nor a window between two signals";
  if (runs.each.empty() || std::ranges::min(runs.lengths()) <= 0) return "has a run of no length";
  // A run's program is the last that its first process became.
  std::map<Id, const Process*> first_of_run;
  for (const Process& process : recording.processes) {
    const Process*& first = first_of_run[*runs.of_window[process.window]];
    if (first == nullptr || (first->window == process.window && first->pid == process.pid) ||
        (first->window != process.window && process.rank < first->rank))
      first = &process;
  }
  for (const auto& [run, process] : first_of_run) {
    const std::string& other = first_of_run.begin()->second->command;
    if (process->command != other)
      return fmt::format("mixes runs of different programs, {} and {}", other, process->command);
  }
  return {};
}

/// To end a server with a signal, once its window has closed, is no failure of the work in the window.
std::optional<Id> first_failure(const Profile& profile) {
  for (const Id id : overview_of(profile).bad_ends) {
    const Process& process = profile.recording.processes[id];
    const std::optional<int> signal = process.exit->signal;
    if (!profile.recording.windows[process.window].bracketed || !signal || is_crash(*signal)) return id;
  }
  return std::nullopt;
}

void weigh_runs(const Profile& profile, Runs& runs) {
  const Recording& recording = profile.recording;
  const auto add = [&](Id window, double Run::*member, double amount) {
    if (const std::optional<Id> run = runs.of_window[window]) runs.each[*run].*member += amount;
  };
  const double evenness =
      profile.instants > 0 ? std::min(profile.observations / double(profile.instants), 1.0) : 0;
  for (Id id = 0; id < recording.windows.size(); ++id)
    add(id, &Run::observations, recording.windows[id].instants * evenness);
  for (const Id id : profile.counted)
    add(recording.process_of(recording.samples[id]).window, &Run::counted, profile.weight_of(id));
  for (Id id = 0; profile.wall && id < recording.samples.size(); ++id)
    add(recording.process_of(recording.samples[id]).window, &Run::per_weight, profile.weight_of(id));
  for (Run& run : runs.each) {
    const double covered = profile.wall ? run.per_weight : run.seconds * (1 - runs.missed);
    run.per_weight = covered > 0 ? run.seconds / covered : 0;
    run.counted = std::max(run.counted * run.per_weight, run.seconds);
  }
}

void find_queueing(const Recording& recording, Runs& runs) {
  std::vector<double> running(runs.each.size());
  for (const Thread& thread : recording.threads) {
    const std::optional<Id> run = runs.of_window[recording.processes[thread.process].window];
    if (!run || !thread.usage) continue;
    runs.each[*run].queued += thread.usage->queued;
    running[*run] += thread.usage->user + thread.usage->kernel + thread.usage->queued;
  }
  for (std::size_t index = 0; index < running.size(); ++index) {
    Run& run = runs.each[index];
    if (run.queued > 0) run.queued /= std::max(running[index], run.seconds);
  }
}

}  // namespace

double mean_of(const std::vector<double>& values) {
  return values.empty() ? 0 : std::accumulate(values.begin(), values.end(), 0.0) / double(values.size());
}

std::vector<double> Runs::lengths() const {
  std::vector<double> seconds;
  seconds.reserve(each.size());
  for (const Run& run : each) seconds.push_back(run.seconds);
  return seconds;
}

double Runs::mean_length() const { return mean_of(lengths()); }

Runs find_runs(const Profile& profile) {
  Runs runs{.missed = missed_part(profile.recording), .failure = first_failure(profile)};
  group_windows(profile.recording, runs);
  runs.why_no_seconds = why_no_seconds(profile.recording, runs);
  if (runs.has_seconds()) leave_out_straggler(runs);
  weigh_runs(profile, runs);
  find_queueing(profile.recording, runs);
  return runs;
}

Measured::Measured(Profile shown) : profile(std::move(shown)), runs(find_runs(profile)) {
  const Recording& recording = profile.recording;
  for (const Trace& trace : profile.traces) {
    auto& seconds = seconds_by_trace_.emplace_back();
    for (const Id id : trace.samples) {
      const std::optional<Id> run = runs.of_window[recording.process_of(recording.samples[id]).window];
      if (!run) continue;
      if (seconds.empty() || seconds.back().first != *run) seconds.emplace_back(*run, 0);
      seconds.back().second += profile.weight_of(id) * runs.each[*run].per_weight;
    }
  }
}

std::vector<double> Measured::seconds_of(const std::vector<Id>& traces) const {
  std::vector<double> by_run(runs.each.size());
  for (const Id trace : traces) {
    for (const auto& [run, seconds] : seconds_by_trace_[trace]) by_run[run] += seconds;
  }
  return by_run;
}

// One instant falls in each slot of time, so a line that runs in long stretches is measured far better than
// independent samples would: only its comings and goings are in doubt. The differences between neighbouring
// instants estimate that (von Neumann). Missed instants are taken to lie together, which is the worst case.
double Measured::variance_of(const std::vector<Id>& traces) const {
  const Recording& recording = profile.recording;
  std::vector<double> jumps(runs.each.size());
  std::optional<std::pair<Id, std::uint32_t>> last;
  double before = 0;
  const auto leave = [&] {
    if (last) jumps[*runs.of_window[last->first]] += before * before;
    before = 0;
  };
  for_each_instant(recording, profile.samples_of(traces), [&](std::span<const Id> together) {
    const auto instant = instant_of(recording, together.front());
    const std::optional<Id> run = runs.of_window[instant.first];
    if (!run) return;
    if (last != std::pair(instant.first, instant.second - 1)) leave();
    double seconds = 0;
    for (const Id id : together) seconds += profile.weight_of(id) * runs.each[*run].per_weight;
    jumps[*run] += (seconds - before) * (seconds - before);
    before = seconds;
    last = instant;
  });
  leave();
  const std::vector<double> seconds = seconds_of(traces);
  double sum = 0;
  for (std::size_t index = 0; index < seconds.size(); ++index) {
    const Run& run = runs.each[index];
    if (run.observations <= 0) continue;
    const double both = seconds[index] * std::max(run.counted - seconds[index], 0.0);
    sum += std::min(both / run.observations, jumps[index] / 2 + both * runs.missed * runs.missed);
  }
  return sum / double(seconds.size() * seconds.size());
}

}  // namespace stackshot
