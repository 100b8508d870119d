#include "stackshot/analysis/profile/profile.hpp"

#include <algorithm>
#include <set>

#include "stackshot/analysis/profile/idle.hpp"
#include "stackshot/analysis/profile/openmp.hpp"
#include "stackshot/analysis/profile/sites.hpp"
#include "stackshot/analysis/profile/statistics.hpp"

namespace stackshot {
namespace {

/// For each frame, whether its function, file or module matches one of the patterns.
std::vector<bool> matching_frames(const Profile& profile, const std::vector<Pattern>& patterns) {
  const Recording& recording = profile.recording;
  std::vector<bool> frames(recording.frames.size());
  if (patterns.empty()) return frames;
  const auto path_matches = [&](std::string_view path) {
    return any_matches(patterns, path) || any_matches(patterns, path.substr(path.rfind('/') + 1));
  };
  std::vector<bool> files;
  for (const SourceFile& file : recording.files) files.push_back(path_matches(file.path));
  // A module's folder says nothing about its code, and would make a program in ~/solver/ match `solve`.
  std::vector<bool> functions;
  for (Id id = 0; id < recording.functions.size(); ++id) {
    const Module& module = recording.modules[recording.functions[id].module];
    functions.push_back(any_matches(patterns, profile.names[id].plain) ||
                        any_matches(patterns, profile.function_name(id)) ||
                        any_matches(patterns, module.name()));
  }
  for (Id id = 0; id < frames.size(); ++id) {
    const Frame& frame = recording.frames[id];
    frames[id] = functions[frame.function] || (frame.file && files[*frame.file]);
  }
  return frames;
}

void find_paths(Profile& profile) {
  const Recording& recording = profile.recording;
  for (Id id = 0; id < recording.stacks.size(); ++id)
    profile.paths.push_back({id, recording.stacks[id].frames});
  for (const Sample& sample : recording.samples) profile.path_of_sample.push_back(sample.stack);
}

enum class Verdict : std::uint8_t { ignored, unmatched, matched };

/// What --ignore and --focus say of each path. They see the frames that --hide is about to remove.
std::vector<Verdict> judge_paths(const Profile& profile) {
  const std::vector<bool> ignored = matching_frames(profile, profile.selection.ignore);
  std::vector<std::vector<bool>> steps;
  for (const Pattern& pattern : profile.selection.focus) steps.push_back(matching_frames(profile, {pattern}));
  std::vector<Verdict> verdicts;
  for (const Path& path : profile.paths) {
    std::size_t step = 0;
    for (auto frame = path.frames.rbegin(); frame != path.frames.rend() && step < steps.size(); ++frame) {
      if (steps[step][*frame]) ++step;
    }
    const bool is_ignored = std::ranges::any_of(path.frames, [&](Id frame) { return ignored[frame]; });
    verdicts.push_back(is_ignored             ? Verdict::ignored
                       : step == steps.size() ? Verdict::matched
                                              : Verdict::unmatched);
  }
  return verdicts;
}

void hide_frames_and_find_sites(Profile& profile) {
  const std::vector<bool> hidden = matching_frames(profile, profile.selection.hide);
  const auto is_hidden = [&](Id frame) { return hidden[frame]; };
  for (Path& path : profile.paths) {
    if (path.joined_at) {
      *path.joined_at -= static_cast<std::size_t>(std::count_if(
          path.frames.begin(), path.frames.begin() + std::ptrdiff_t(*path.joined_at), is_hidden));
    }
    std::erase_if(path.frames, is_hidden);
    for (const Id frame : path.frames) path.sites.push_back(profile.site_of_frame[frame]);
  }
}

/// The samples of the chosen threads, ranks and times.
std::vector<Id> samples_in_scope(const Recording& recording, const Selection& selection) {
  const std::set<std::string> threads(selection.threads.begin(), selection.threads.end());
  const std::set<int> ranks(selection.ranks.begin(), selection.ranks.end());
  std::vector<bool> chosen;
  for (const Thread& thread : recording.threads) {
    const std::optional<int> rank = recording.processes[thread.process].rank;
    chosen.push_back(
        (threads.empty() || threads.contains(thread.name) || threads.contains(std::to_string(thread.tid))) &&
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

/// Fills `idle` and `all_idle`, and tells for each thread whether it is left out.
std::vector<bool> set_idle_threads_aside(Profile& profile, const std::vector<Id>& samples) {
  std::vector<bool> aside(profile.recording.threads.size());
  if (profile.selection.idle || samples.empty()) return aside;
  profile.idle = find_idle_threads(profile, samples);
  for (const ThreadGroup& group : profile.idle) {
    for (const Id thread : group.threads) aside[thread] = true;
  }
  profile.all_idle =
      std::ranges::all_of(samples, [&](Id id) { return aside[profile.recording.samples[id].thread]; });
  if (profile.all_idle) {
    profile.idle.clear();
    aside.assign(aside.size(), false);
  }
  return aside;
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
    window.instants[sample.instant] = profile.weight_of(id);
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
  for (const Id id : relative ? profile.matched : profile.counted) {
    const std::optional<int> rank = profile.recording.process_of(profile.recording.samples[id]).rank;
    if (rank) profile.weight_by_rank[*rank] += profile.weight_of(id);
  }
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

}  // namespace

// A lone instant, as `dump` takes, stands for no time and must still count.
double Profile::weight_of(Id sample) const { return std::max(recording.samples[sample].weight, 1e-9); }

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

Profile analyze(const Recording& recording, const Selection& selection) {
  Profile profile{recording, selection, name_functions(recording)};
  find_sites(profile);
  find_paths(profile);
  join_openmp_workers(profile);
  const std::vector<Verdict> verdicts = judge_paths(profile);
  hide_frames_and_find_sites(profile);

  const std::vector<Id> in_scope = samples_in_scope(recording, selection);
  const std::vector<bool> aside = set_idle_threads_aside(profile, in_scope);
  for (const Id id : in_scope) {
    const Sample& sample = recording.samples[id];
    const Verdict verdict = verdicts[profile.path_of_sample[id]];
    if (verdict == Verdict::ignored || sample.state != selection.state.value_or(sample.state)) continue;
    if (verdict == Verdict::matched) profile.listed.push_back(id);
    if (aside[sample.thread]) continue;
    profile.counted.push_back(id);
    if (verdict == Verdict::matched) profile.matched.push_back(id);
  }
  total_up(profile);
  group_into_traces(profile);
  return profile;
}

}  // namespace stackshot
