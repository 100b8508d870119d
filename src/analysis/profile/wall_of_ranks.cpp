// Ranks go through the same phases, so a line holds the job up for as long as its busiest rank is on it. The
// time that no line explains is communication, and stays with the calls to MPI.

#include <algorithm>
#include <map>

#include "wall.hpp"

namespace stackshot {
namespace {

/// A function and a line.
using Place = std::pair<Id, std::uint32_t>;

struct Load {
  std::map<int, double> by_rank;
  std::vector<Id> samples;
  double total = 0;
  double busiest = 0;
};

/// For each window, the least of its ranks, which stands for all that were recorded together.
std::map<Id, int> ranks_of_windows(const Recording& recording, const std::vector<Id>& samples) {
  std::map<Id, int> ranks;
  for (const Id id : samples) {
    const Process& process = recording.process_of(recording.samples[id]);
    if (!process.rank) continue;
    int& least = ranks.try_emplace(process.window, *process.rank).first->second;
    least = std::min(least, *process.rank);
  }
  return ranks;
}

/// The user's innermost line, or else the innermost function.
Place place_of(const Profile& profile, Id sample) {
  const std::vector<Id>& frames = profile.recording.stacks[profile.recording.samples[sample].stack].frames;
  if (frames.empty()) return {};
  const auto own = std::ranges::find_if(frames, [&](Id frame) { return profile.own_frames[frame]; });
  const Frame& frame = profile.recording.frames[own == frames.end() ? frames.front() : *own];
  return {frame.function, own == frames.end() ? 0 : frame.line};
}

/// The largest of many noisy counts is too large, so only the spread that noise cannot explain is believed.
double busiest_rank(const Load& load, double ranks, double duration) {
  const double mean = load.total / ranks;
  double squares = 0;
  double most = 0;
  for (const auto& [rank, seconds] : load.by_rank) {
    squares += seconds * seconds;
    most = std::max(most, seconds);
  }
  const double variance = (squares - ranks * mean * mean) / (ranks - 1);
  const double noise = load.total / double(load.samples.size()) * mean * std::max(0.0, 1 - mean / duration);
  return variance > noise ? mean + (most - mean) * (1 - noise / variance) : mean;
}

}  // namespace

void share_clock_among_ranks(const Profile& profile, const JobActivity& activity,
                             const std::vector<Id>& samples, std::vector<WallPart>& parts) {
  const Recording& recording = profile.recording;
  const std::map<Id, int> ranks = ranks_of_windows(recording, samples);
  if (ranks.size() < 2) return;
  std::map<int, double> durations;
  std::map<Place, Load> loads;
  Load waits;
  for (const Id id : samples) {
    const auto rank = ranks.find(recording.process_of(recording.samples[id]).window);
    if (rank == ranks.end() || parts[id].seconds == 0) continue;
    Load& load = activity.doing[id] == Doing::mpi ? waits : loads[place_of(profile, id)];
    load.by_rank[rank->second] += parts[id].seconds;
    load.samples.push_back(id);
    load.total += parts[id].seconds;
    durations[rank->second] += parts[id].seconds;
  }
  if (durations.size() < 2) return;
  const auto count = double(durations.size());
  const double duration =
      std::ranges::max_element(durations, {}, [](const auto& rank) { return rank.second; })->second;
  double explained = 0;
  double imbalance = 0;
  for (auto& [place, load] : loads) {
    load.busiest = busiest_rank(load, count, duration);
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
