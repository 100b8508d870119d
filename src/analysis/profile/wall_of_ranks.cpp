// Ranks go through the same phases, so a line holds the job up for as long as its busiest rank is on it. The
// time that no line explains is communication, and stays with the calls to MPI.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "stackshot/analysis/profile/ranking.hpp"
#include "wall.hpp"

namespace stackshot {
namespace {

/// Functions and their lines.
using Place = std::set<std::pair<Id, std::uint32_t>>;

struct Load {
  std::vector<Id> samples;
  double total = 0;
  double instants = 0;  // The lengths of its samples' instants, added up.
  double busiest = 0;
};

/// Ranks that were recorded together count as one, the least of them. Each such has a number, from 0 up.
struct RanksApart {
  std::vector<std::optional<Id>> of_thread;
  std::size_t count = 0;
};

RanksApart number_ranks(const Recording& recording, const std::vector<Id>& samples) {
  std::vector<std::optional<int>> least(recording.windows.size());
  for (const Id id : samples) {
    const Process& process = recording.process_of(recording.samples[id]);
    if (process.rank)
      least[process.window] = std::min(least[process.window].value_or(*process.rank), *process.rank);
  }
  std::map<int, Id> numbers;
  RanksApart ranks;
  for (const Thread& thread : recording.threads) {
    std::optional<Id>& number = ranks.of_thread.emplace_back();
    if (const std::optional<int> rank = least[recording.processes[thread.process].window])
      number = numbers.try_emplace(*rank, static_cast<Id>(numbers.size())).first->second;
  }
  ranks.count = numbers.size();
  return ranks;
}

/// All the user's lines, since a helper's may serve several phases. Without any, the innermost function.
Place place_of(const Profile& profile, Id stack) {
  const Recording& recording = profile.recording;
  const std::vector<Id>& frames = recording.stacks[stack].frames;
  Place place;
  for (const Id id : frames) {
    if (profile.own_frames[id]) place.emplace(recording.frames[id].function, recording.frames[id].line);
  }
  if (place.empty() && !frames.empty()) place.emplace(recording.frames[frames.front()].function, 0);
  return place;
}

/// Among many ranks one straggler hardly moves the variance, and the largest count is far out by chance. So
/// this starts at the largest, and moves down to the mean of all that noise could have put that far below it,
/// until that holds no more. It ends at a straggler, or in the middle of the busiest crowd.
double busiest_crowd(const Load& load, const std::vector<double>& by_rank, double ranks, double duration) {
  constexpr double kErrors = 3;
  // The arcsine of a share's root has the same standard error at every share.
  const double reach = kErrors / 2 * std::sqrt(load.instants / double(load.samples.size()) / duration);
  double centre = std::ranges::max(by_rank);
  for (std::size_t members = 0;;) {
    const double angle = std::asin(std::sqrt(std::min(centre / duration, 1.0))) - reach;
    if (angle <= 0) return load.total / ranks;
    const double least = duration * std::sin(angle) * std::sin(angle);
    double total = 0;
    std::size_t within = 0;
    for (const double seconds : by_rank) {
      if (seconds < least) continue;
      total += seconds;
      ++within;
    }
    if (within <= std::exchange(members, within)) return centre;
    centre = total / double(within);
  }
}

/// The largest of many noisy counts is too large, so only the spread that noise cannot explain is believed.
/// `by_rank` need not have the ranks that were never there.
double busiest_rank(const Load& load, const std::vector<double>& by_rank, double ranks, double duration) {
  if (ranks >= kManyRanks) return busiest_crowd(load, by_rank, ranks, duration);
  const double mean = load.total / ranks;
  double squares = 0;
  double most = 0;
  for (const double seconds : by_rank) {
    squares += seconds * seconds;
    most = std::max(most, seconds);
  }
  const double variance = (squares - ranks * mean * mean) / (ranks - 1);
  const double noise = load.total / double(load.samples.size()) * mean * std::max(0.0, 1 - mean / duration);
  return variance > noise ? mean + (most - mean) * (1 - noise / variance) : mean;
}

}  // namespace

void share_clock_among_ranks(const Profile& profile, const std::vector<Id>& samples,
                             std::vector<WallPart>& parts) {
  const Recording& recording = profile.recording;
  const RanksApart ranks = number_ranks(recording, samples);
  if (ranks.count < 2) return;
  const auto rank_of = [&](Id sample) { return ranks.of_thread[recording.samples[sample].thread]; };
  std::vector<double> durations(ranks.count);
  std::map<Place, Load> loads;
  std::vector<Load*> load_of_stack(recording.stacks.size());
  Load waits;
  for (const Id id : samples) {
    if (!rank_of(id) || parts[id].seconds == 0) continue;
    const Id stack = recording.samples[id].stack;
    const bool is_wait = profile.activity(id).doing == Doing::mpi;
    if (!is_wait && load_of_stack[stack] == nullptr) load_of_stack[stack] = &loads[place_of(profile, stack)];
    Load& load = is_wait ? waits : *load_of_stack[stack];
    load.samples.push_back(id);
    load.total += parts[id].seconds;
    load.instants += profile.thread_time_of(id);
    durations[*rank_of(id)] += parts[id].seconds;
  }
  std::erase(durations, 0.0);
  if (durations.size() < 2) return;
  const auto count = double(durations.size());
  const double duration = std::ranges::max(durations);
  std::vector<double> seconds(ranks.count);
  double explained = 0;
  double imbalance = 0;
  for (auto& [place, load] : loads) {
    for (const Id id : load.samples) seconds[*rank_of(id)] += parts[id].seconds;
    std::vector<double> by_rank;
    for (const Id id : load.samples) {
      if (const double own = std::exchange(seconds[*rank_of(id)], 0); own > 0) by_rank.push_back(own);
    }
    load.busiest = busiest_rank(load, by_rank, count, duration);
    explained += load.busiest;
    imbalance += load.busiest * count - load.total;
  }
  const double rest = std::clamp(duration - explained, 0.0, waits.total / count);
  const double scale = explained > 0 ? (duration - rest) / explained : 0;
  const double waiting = imbalance > duration * 1e-9 ? (waits.total - rest * count) / imbalance : 0;
  for (const auto& [place, load] : loads) {
    for (const Id id : load.samples) {
      const double part = parts[id].seconds / load.total;
      parts[id].waiting_caused += part * (load.busiest * count - load.total) * waiting;
      parts[id].seconds = part * load.busiest * scale;
    }
  }
  for (const Id id : waits.samples) {
    parts[id].seconds *= rest / waits.total;
    parts[id].waits = true;
  }
}

}  // namespace stackshot
