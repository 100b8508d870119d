// Which samples count, and for how much.

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "stackshot/analysis/profile/folding.hpp"
#include "stackshot/analysis/profile/idle.hpp"
#include "stackshot/analysis/profile/instants.hpp"
#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/knowledge/scripts.hpp"
#include "wall.hpp"

namespace stackshot {
namespace {

/// The samples of the chosen threads, ranks and times.
std::vector<Id> samples_in_scope(const Profile& profile, const Selection& selection) {
  const Recording& recording = profile.recording;
  const std::set<std::string> threads(selection.threads.begin(), selection.threads.end());
  const std::set<int> ranks(selection.ranks.begin(), selection.ranks.end());
  const bool wants_main = threads.contains("main") || threads.contains(std::string(kPythonMainThread));
  std::vector<bool> chosen;
  for (Id id = 0; id < recording.threads.size(); ++id) {
    const Thread& thread = recording.threads[id];
    const std::optional<int> rank = recording.processes[thread.process].rank;
    chosen.push_back((threads.empty() || threads.contains(thread.name) ||
                      threads.contains(std::to_string(thread.tid)) ||
                      (wants_main && is_main_thread(recording, id))) &&
                     (ranks.empty() || (rank && ranks.contains(*rank))));
  }
  std::vector<Id> samples;
  samples.reserve(recording.samples.size());
  for (Id id = 0; id < recording.samples.size(); ++id) {
    const Sample& sample = recording.samples[id];
    if (chosen[sample.thread] && selection.includes_time(sample.time)) {
      samples.push_back(id);
    }
  }
  if (threads.empty() && !profile.selection.idle) leave_out_kernel(profile, samples);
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
    double weight = 0;
    double covered = 0;  // The time that its instants stand for.
    double squares = 0;  // Of those times.
  };
  std::vector<WindowPart> windows(profile.recording.windows.size());
  Evidence evidence;
  for_each_instant(profile.recording, samples, [&](std::span<const Id> together) {
    WindowPart& window = windows[instant_of(profile.recording, together.front()).first];
    double instant = 0;
    for (const Id id : together) {
      instant = (profile.wall ? instant : 0) + profile.weight_of(id);
      window.weight += profile.weight_of(id);
    }
    window.covered += instant;
    window.squares += instant * instant;
    ++evidence.instants;
  });
  double squares = 0;
  for (const WindowPart& window : windows) {
    if (window.covered == 0) continue;
    const double threads = window.weight / window.covered;
    squares += window.squares * threads * threads;
    evidence.weight += window.weight;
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

/// Adds up each rank's time. Samples must come in order.
class RankScales {
 public:
  explicit RankScales(const Profile& profile)
      : profile_(profile), scale_of_thread_(profile.recording.threads.size()) {
    const Recording& recording = profile.recording;
    for (std::size_t thread = 0; thread < recording.threads.size(); ++thread) {
      if (const std::optional<int> rank = recording.processes[recording.threads[thread].process].rank)
        scale_of_thread_[thread] = &scales_[*rank];
    }
  }

  void add(Id sample) {
    Scale* scale = scale_of_thread_[profile_.recording.samples[sample].thread];
    if (scale == nullptr) return;
    const auto instant = instant_of(profile_.recording, sample);
    if (std::exchange(scale->instant, instant) != instant) scale->close_instant();
    scale->weight += profile_.thread_time_of(sample);
    scale->at_instant += profile_.thread_time_of(sample);
  }

  void write(std::vector<RankWeight>& weights, std::vector<std::optional<Id>>& rank_of_thread) {
    for (auto& [rank, scale] : scales_) {
      if (scale.weight == 0) continue;
      scale.close_instant();
      scale.index = static_cast<Id>(weights.size());
      weights.push_back({rank, scale.weight, scale.weight * scale.weight / scale.squares});
    }
    for (const Scale* scale : scale_of_thread_)
      rank_of_thread.push_back(scale != nullptr ? scale->index : std::nullopt);
  }

 private:
  struct Scale {
    double weight = 0;
    double squares = 0;  // Of its instants' weights.
    std::pair<Id, std::uint32_t> instant;
    double at_instant = 0;
    std::optional<Id> index;

    void close_instant() {
      squares += at_instant * at_instant;
      at_instant = 0;
    }
  };

  const Profile& profile_;
  std::map<int, Scale> scales_;
  std::vector<Scale*> scale_of_thread_;
};

/// Gives their memory back too, since the next count's is needed on top of it.
void forget_counts(Profile& profile) {
  for (std::vector<Id>* list : {&profile.listed, &profile.counted, &profile.matched})
    *list = std::vector<Id>();
  profile.traces.clear();
  profile.weight_by_rank.clear();
  profile.rank_of_thread.clear();
}

/// Threads that are nearly always blocked may still get things done.
bool shows_progress(const Profile& profile, const std::vector<Id>& samples) {
  const Recording& recording = profile.recording;
  std::vector<std::size_t> lives(recording.threads.size());
  for (const Id id : samples) {
    ++lives[recording.samples[id].thread];
    const Doing doing = profile.activity(id).doing;
    // A consumer that wakes is being fed, however seldom it is seen at work.
    const std::optional<Usage>& usage = recording.threads[recording.samples[id].thread].usage;
    const bool has_woken = usage && usage->user + usage->kernel + usage->queued > 0;
    const WaitCall call = profile.paths[profile.path_of_sample[id]].call;
    if (doing == Doing::work || (has_woken && call == WaitCall::condition && profile.wall->parts[id].waits))
      return true;
  }
  // Several came and went, as those that serve one request do.
  const std::size_t longest = lives.empty() ? 0 : std::ranges::max(lives);
  return std::ranges::count_if(lives, [&](std::size_t life) { return life > 0 && 2 * life <= longest; }) > 1;
}

/// Fills all that follows from the samples in scope and from which of them count.
template <typename Counts>
void count(Profile& profile, const std::vector<Id>& in_scope, Counts counts) {
  const Selection& selection = profile.selection;
  for (std::vector<Id>* list : {&profile.listed, &profile.counted, &profile.matched})
    list->reserve(in_scope.size());
  RankScales ranks(profile);
  for (const Id id : in_scope) {
    const Sample& sample = profile.recording.samples[id];
    const Verdict verdict = profile.verdicts[profile.path_of_sample[id]];
    if (verdict == Verdict::ignored || sample.state != selection.state.value_or(sample.state)) continue;
    const bool is_matched = verdict == Verdict::matched;
    const bool is_counted = counts(id);
    if (is_matched) profile.listed.push_back(id);
    if (is_counted) profile.counted.push_back(id);
    if (is_counted && is_matched) profile.matched.push_back(id);
    if ((is_counted || (profile.wall && profile.wall->parts[id].waits)) &&
        (is_matched || !selection.relative))
      ranks.add(id);
  }
  ranks.write(profile.weight_by_rank, profile.rank_of_thread);
  total_up(profile);
  group_into_traces(profile);
}

}  // namespace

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
  // To mark them in a bitmap and read that is far quicker than to sort millions.
  constexpr std::size_t kBits = 64;
  if (samples.size() < recording.samples.size() / (16 * kBits)) {
    std::ranges::sort(samples);
    return samples;
  }
  std::vector<std::uint64_t> marks(recording.samples.size() / kBits + 1);
  for (const Id id : samples) marks[id / kBits] |= std::uint64_t{1} << (id % kBits);
  samples.clear();
  for (std::size_t word = 0; word < marks.size(); ++word) {
    for (std::uint64_t left = marks[word]; left != 0; left &= left - 1)
      samples.push_back(static_cast<Id>(word * kBits) + static_cast<Id>(std::countr_zero(left)));
  }
  return samples;
}

Profile reselect(Profile profile, const Selection& selection) {
  const Recording& recording = profile.recording;
  profile.selection = selection;
  profile.wall.reset();
  forget_counts(profile);
  const std::vector<Id> in_scope = samples_in_scope(profile, selection);
  const std::vector<bool> aside = selection.idle ? std::vector<bool>(recording.threads.size())
                                  : selection.idle_waits.empty()
                                      ? profile.model->is_idle
                                      : find_idle_threads(profile, selection.idle_waits);
  const auto is_aside = [&](Id id) -> bool { return aside[recording.samples[id].thread]; };
  profile.all_idle = !in_scope.empty() && std::ranges::all_of(in_scope, is_aside);
  std::vector<Id> left_out;
  if (!profile.all_idle) std::ranges::copy_if(in_scope, std::back_inserter(left_out), is_aside);
  profile.idle = group_by_wait(profile, left_out);
  count(profile, in_scope, [&](Id id) { return profile.all_idle || !is_aside(id); });
  return profile;
}

Profile by_wall_clock(Profile profile) {
  if (profile.wall) return profile;
  const Recording& recording = profile.recording;
  forget_counts(profile);
  // A thread is judged by all that it did, whatever part of the window is counted.
  std::vector<Id> in_scope =
      samples_in_scope(profile, {.threads = profile.selection.threads, .ranks = profile.selection.ranks});
  const WallClock& clock = profile.wall.emplace(divide_instants(profile, in_scope));
  std::erase_if(in_scope,
                [&](Id id) { return !profile.selection.includes_time(recording.samples[id].time); });

  std::vector<bool> is_shown(recording.threads.size());
  for (const Id id : in_scope) {
    const Id thread = recording.samples[id].thread;
    if (clock.parts[id].seconds > 0 || (clock.is_parallel && clock.parts[id].waits) ||
        profile.activity(id).doing == Doing::result)
      is_shown[thread] = true;
  }
  profile.all_idle = profile.all_idle && !shows_progress(profile, in_scope);
  std::vector<Id> others;
  std::ranges::copy_if(in_scope, std::back_inserter(others),
                       [&](Id id) { return !is_shown[recording.samples[id].thread]; });
  profile.idle = group_by_wait(profile, others);
  count(profile, in_scope, [&](Id id) { return clock.parts[id].seconds > 0; });
  return profile;
}

Profile of_waiting(Profile profile) {
  const std::vector<WallPart> parts = std::move(std::exchange(profile.wall, std::nullopt)->parts);
  forget_counts(profile);
  count(profile, samples_in_scope(profile, profile.selection), [&](Id id) { return parts[id].waits; });
  return profile;
}

bool shows_wall_clock(const Selection& selection) {
  return !selection.thread_time && !selection.idle && !selection.state && selection.threads.empty() &&
         selection.ranks.empty();
}

Profile as_shown(Profile profile) {
  if (profile.wall || !shows_wall_clock(profile.selection)) return profile;
  return by_wall_clock(std::move(profile));
}

}  // namespace stackshot
