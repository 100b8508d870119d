// Which samples count, and for how much.

#include <algorithm>
#include <set>
#include <utility>

#include "stackshot/analysis/profile/idle.hpp"
#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "wall.hpp"

namespace stackshot {
namespace {

/// The samples of the chosen threads, ranks and times.
std::vector<Id> samples_in_scope(const Recording& recording, const Selection& selection) {
  const std::set<std::string> threads(selection.threads.begin(), selection.threads.end());
  const std::set<int> ranks(selection.ranks.begin(), selection.ranks.end());
  std::vector<bool> chosen;
  for (Id id = 0; id < recording.threads.size(); ++id) {
    const Thread& thread = recording.threads[id];
    const std::optional<int> rank = recording.processes[thread.process].rank;
    chosen.push_back((threads.empty() || threads.contains(thread.name) ||
                      threads.contains(std::to_string(thread.tid)) ||
                      (threads.contains("main") && is_main_thread(recording, id))) &&
                     (ranks.empty() || (rank && ranks.contains(*rank))));
  }
  std::vector<Id> samples;
  for (Id id = 0; id < recording.samples.size(); ++id) {
    const Sample& sample = recording.samples[id];
    if (chosen[sample.thread] && selection.includes_time(sample.time)) {
      samples.push_back(id);
    }
  }
  return samples;
}

struct Evidence {
  double weight = 0;
  std::size_t instants = 0;
  double observations = 0;
};

/// Threads at one instant move together, so an instant is one observation. Where instants stand for
/// unequal times, Kish's formula gives the number of equal ones that would say as much.
Evidence weigh(const Profile& profile, const std::vector<Id>& samples) {
  struct WindowPart {
    std::map<std::uint32_t, double> instants;
    double weight = 0;
  };
  std::map<Id, WindowPart> windows;
  for (const Id id : samples) {
    const Sample& sample = profile.recording.samples[id];
    WindowPart& window = windows[profile.recording.process_of(sample).window];
    double& instant = window.instants[sample.instant];
    instant = (profile.wall ? instant : 0) + profile.weight_of(id);
    window.weight += profile.weight_of(id);
  }
  Evidence evidence;
  double squares = 0;
  for (const auto& [id, window] : windows) {
    double covered = 0;
    for (const auto& [instant, weight] : window.instants) covered += weight;
    const double threads = window.weight / covered;
    for (const auto& [instant, weight] : window.instants) squares += (weight * threads) * (weight * threads);
    evidence.weight += window.weight;
    evidence.instants += window.instants.size();
  }
  if (squares > 0) evidence.observations = evidence.weight * evidence.weight / squares;
  return evidence;
}

Share make_share(std::size_t hits, double weight, double total_weight, double observations) {
  double value = total_weight > 0 ? weight / total_weight : 0;
  if (value > 1 - 1e-9) value = 1;  // Sums taken in different orders differ in their last bits.
  const Interval interval = wilson_interval(value, observations);
  return {hits, weight, value, interval.low, interval.high};
}

void total_up(Profile& profile) {
  const Evidence counted = weigh(profile, profile.counted);
  const Evidence matched = profile.selection.focus.empty() ? counted : weigh(profile, profile.matched);
  profile.instants = counted.instants;
  profile.focus = make_share(profile.matched.size(), matched.weight, counted.weight, counted.observations);
  const bool relative = profile.selection.relative;
  profile.total_weight = (relative ? matched : counted).weight;
  profile.observations = (relative ? matched : counted).observations;
}

void group_into_traces(Profile& profile) {
  std::vector<std::optional<Id>> trace_of_path(profile.paths.size());
  for (const Id sample : profile.matched) {
    const Id path = profile.path_of_sample[sample];
    if (!trace_of_path[path]) {
      trace_of_path[path] = static_cast<Id>(profile.traces.size());
      profile.traces.push_back({path});
    }
    Trace& trace = profile.traces[*trace_of_path[path]];
    trace.samples.push_back(sample);
    trace.weight += profile.weight_of(sample);
  }
}

/// Fills all that follows from the samples in scope and from which of them count.
template <typename Counts>
void count(Profile& profile, const std::vector<Id>& in_scope, Counts counts) {
  const Selection& selection = profile.selection;
  for (std::vector<Id>* list : {&profile.listed, &profile.counted, &profile.matched}) list->clear();
  profile.traces.clear();
  profile.weight_by_rank.clear();
  for (const Id id : in_scope) {
    const Sample& sample = profile.recording.samples[id];
    const Verdict verdict = profile.verdicts[profile.path_of_sample[id]];
    if (verdict == Verdict::ignored || sample.state != selection.state.value_or(sample.state)) continue;
    const bool is_matched = verdict == Verdict::matched;
    const bool is_counted = counts(id);
    if (is_matched) profile.listed.push_back(id);
    if (is_counted) profile.counted.push_back(id);
    if (is_counted && is_matched) profile.matched.push_back(id);
    const std::optional<int> rank = profile.recording.process_of(sample).rank;
    if (rank && (is_counted || (profile.wall && profile.wall->parts[id].waits)) &&
        (is_matched || !selection.relative))
      profile.weight_by_rank[*rank] += profile.thread_time_of(id);
  }
  total_up(profile);
  group_into_traces(profile);
}

}  // namespace

// A lone instant, as `dump` takes, stands for no time and must still count.
double Profile::thread_time_of(Id sample) const { return std::max(recording.samples[sample].weight, 1e-9); }

double Profile::weight_of(Id sample) const {
  return wall ? wall->parts[sample].seconds : thread_time_of(sample);
}

Share Profile::share_of_samples(const std::vector<Id>& samples) const {
  double weight = 0;
  for (const Id sample : samples) weight += weight_of(sample);
  return share_of(samples.size(), weight);
}

Share Profile::share_of(std::size_t hits, double weight) const {
  return make_share(hits, weight, total_weight, observations);
}

Share Profile::share_of(const std::vector<Id>& some_traces) const {
  std::size_t hits = 0;
  double weight = 0;
  for (const Id trace : some_traces) {
    hits += traces[trace].samples.size();
    weight += traces[trace].weight;
  }
  return share_of(hits, weight);
}

std::vector<Id> Profile::samples_of(const std::vector<Id>& some_traces) const {
  std::vector<Id> samples;
  for (const Id trace : some_traces) {
    samples.insert(samples.end(), traces[trace].samples.begin(), traces[trace].samples.end());
  }
  std::ranges::sort(samples);
  return samples;
}

Profile reselect(Profile profile, const Selection& selection) {
  const Recording& recording = profile.recording;
  profile.selection = selection;
  profile.wall.reset();
  const std::vector<Id> in_scope = samples_in_scope(recording, selection);
  profile.idle = selection.idle ? std::vector<ThreadGroup>() : find_idle_threads(profile, in_scope);
  std::vector<bool> aside(recording.threads.size());
  for (const ThreadGroup& group : profile.idle) {
    for (const Id thread : group.threads) aside[thread] = true;
  }
  const auto is_aside = [&](Id id) -> bool { return aside[recording.samples[id].thread]; };
  profile.all_idle = !in_scope.empty() && std::ranges::all_of(in_scope, is_aside);
  if (profile.all_idle) profile.idle.clear();
  count(profile, in_scope, [&](Id id) { return profile.all_idle || !is_aside(id); });
  return profile;
}

Profile by_wall_clock(Profile profile) {
  if (profile.wall) return profile;
  const Recording& recording = profile.recording;
  const std::vector<Id> in_scope = samples_in_scope(recording, profile.selection);
  // A thread is judged by all that it did, whatever part of the window is counted.
  const std::vector<Id> all_times =
      samples_in_scope(recording, {.threads = profile.selection.threads, .ranks = profile.selection.ranks});
  const JobActivity activity = activity_of(profile, all_times);
  const WallClock& clock = profile.wall.emplace(divide_instants(profile, activity, all_times));

  std::vector<bool> is_shown(recording.threads.size());
  for (const Id id : in_scope) {
    const Id thread = recording.samples[id].thread;
    if (clock.parts[id].seconds > 0 || (clock.is_parallel && clock.parts[id].waits)) is_shown[thread] = true;
    const Habits& habits = activity.habits[thread];
    // A consumer that wakes is being fed, however seldom it is seen at work.
    const bool is_fed = activity.doing[id] == Doing::condition && clock.parts[id].waits &&
                        recording.threads[thread].usage && !habits.never_woke;
    profile.all_idle &= activity.doing[id] != Doing::work && !habits.is_brief && !is_fed;
  }
  std::vector<Id> others;
  std::ranges::copy_if(in_scope, std::back_inserter(others),
                       [&](Id id) { return !is_shown[recording.samples[id].thread]; });
  profile.idle = group_by_wait(profile, others);
  count(profile, in_scope, [&](Id id) { return clock.parts[id].seconds > 0; });
  return profile;
}

bool shows_wall_clock(const Selection& selection) {
  return !selection.thread_time && !selection.idle && !selection.state && selection.threads.empty() &&
         selection.ranks.empty();
}

Profile as_shown(Profile profile) {
  if (profile.wall || !shows_wall_clock(profile.selection)) return profile;
  const std::size_t matched = profile.matched.size();
  Profile wall = by_wall_clock(std::move(profile));
  if (wall.selection.focus.empty() || !is_mostly_waiting(matched, wall.matched.size())) return wall;
  const Selection selection = wall.selection;
  return reselect(std::move(wall), selection);
}

}  // namespace stackshot
