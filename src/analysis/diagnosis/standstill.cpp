// A job that has stopped getting anywhere.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "parts.hpp"
#include "stackshot/analysis/names/wording.hpp"
#include "stackshot/analysis/profile/activity.hpp"

namespace stackshot {
namespace {

/// A shorter standstill may be one slow exchange.
constexpr double kShortestHang = 1;
/// The part of a recording that a job may take to die, once it is killed.
constexpr double kDying = 0.1;
constexpr std::size_t kMostWaitersNamed = 3;

double clock_time_of(const Recording& recording, const Sample& sample) {
  return recording.windows[recording.process_of(sample).window].started + sample.time;
}

std::string at_words(const Profile& profile, Id sample) {
  const auto site = commonest_site(profile, {sample});
  return site && profile.sites[*site].mine ? " at " + site_words(profile, *site) : "";
}

/// Only another thread of the job can end such a wait. A pipe or a file lock may be a stranger's.
bool needs_job(const Profile& profile, Id id) {
  const SampleActivity& activity = profile.activity(id);
  if (activity.doing == Doing::mpi || (activity.doing == Doing::lock && activity.holder)) return true;
  if (activity.doing != Doing::lock && activity.doing != Doing::peer) return false;
  const Sample& sample = profile.recording.samples[id];
  if (profile.paths[profile.path_of_sample[id]].call == WaitCall::timed) return false;
  const Blocker blocker = blocker_of(profile.recording, sample);
  return activity.holder || sample.state == ThreadState::running || blocker == Blocker::thread ||
         (blocker == Blocker::pipe && sample.syscall &&
          !is_input_call(profile.recording.syscalls[*sample.syscall]));
}

/// Tells the samples that show the job to be alive.
class SignsOfLife {
 public:
  explicit SignsOfLife(const Profile& profile)
      : profile_(profile),
        last_(profile.recording.threads.size()),
        callers_(profile.recording.stacks.size()) {}

  /// To be asked of each sample in turn.
  bool is_shown_by(Id id) {
    const Recording& recording = profile_.recording;
    const Sample& sample = recording.samples[id];
    const Doing doing = profile_.activity(id).doing;
    const Caller& caller = caller_in(sample.stack);
    const std::optional<Id> before = std::exchange(last_[sample.thread], caller.frame);
    if (doing == Doing::work || sample.state == ThreadState::stopped) return true;
    // MPI's own threads, and a launcher's, wait for events whatever the job does.
    if (profile_.model->is_launcher[recording.threads[sample.thread].process]) return false;
    if (!caller.frame && recording.process_of(sample).rank) return false;
    const bool may_wake = doing != Doing::spare && doing != Doing::result && !needs_job(profile_, id);
    return may_wake ||
           (caller.frame && ((before && before != caller.frame) || sample.new_frames > caller.frames_inside));
  }

 private:
  struct Caller {
    std::optional<Id> frame;  // The program's innermost.
    std::uint32_t frames_inside = 0;
  };

  const Caller& caller_in(Id stack) {
    if (callers_[stack]) return *callers_[stack];
    Caller& caller = callers_[stack].emplace();
    for (const Id id : profile_.recording.stacks[stack].frames) {
      if (is_of_program(profile_, id)) {
        caller.frame = id;
        break;
      }
      caller.frames_inside += profile_.recording.frames[id].inlined ? 0U : 1U;
    }
    return caller;
  }

  const Profile& profile_;
  std::vector<std::optional<Id>> last_;
  std::vector<std::optional<Caller>> callers_;
};

Finding standstill_finding(const Profile& profile, FindingKind kind, const std::vector<Id>& waits,
                           std::string text) {
  return {.kind = kind, .text = std::move(text), .gain = 1, .site = commonest_site(profile, waits)};
}

Finding deadlock_finding(const Profile& profile, const std::vector<Id>& cycle) {
  const Recording& recording = profile.recording;
  const auto thread_at = [&](std::size_t at) {
    return thread_words(recording, recording.samples[cycle[at % cycle.size()]].thread);
  };
  std::vector<std::string> waits;
  for (std::size_t at = 0; at < std::min(cycle.size(), kMostWaitersNamed); ++at)
    waits.push_back(fmt::format("{} waits{} for {}", thread_at(at), at_words(profile, cycle[at]),
                                cycle.size() == 1 ? "itself" : thread_at(at + 1)));
  if (cycle.size() > kMostWaitersNamed)
    waits.push_back(fmt::format("and so on around {} threads", cycle.size()));
  return standstill_finding(profile, FindingKind::deadlock, {cycle[0]},
                            fmt::format("Deadlock: {}. {}", joined(waits, "; "),
                                        cycle.size() == 1 ? "Release the lock before taking it again."
                                                          : "Take the locks in the same order everywhere."));
}

std::string waiters_words(const Profile& profile, const std::vector<Id>& waits) {
  const Recording& recording = profile.recording;
  std::map<std::string, std::vector<Id>> by_place;
  for (const Id id : waits) by_place[at_words(profile, id)].push_back(recording.samples[id].thread);
  std::vector<std::pair<std::string, std::vector<Id>>> places(by_place.begin(), by_place.end());
  // The odd one out is the likely cause.
  std::ranges::stable_sort(
      places, {}, [](const auto& place) { return std::pair(place.first.empty(), place.second.size()); });
  std::vector<std::string> parts;
  for (const auto& [place, threads] : std::span(places).first(std::min(places.size(), kMostWaitersNamed))) {
    parts.push_back(threads.size() == 1
                        ? fmt::format("{} waits{}", thread_words(recording, threads[0]), place)
                        : fmt::format("{} and {} more wait{}", thread_words(recording, threads[0]),
                                      threads.size() - 1, place));
  }
  return joined(parts, "; ");
}

}  // namespace

void find_standstill(const Profile& profile, const Overview& overview, std::vector<Finding>& findings) {
  if (!overview.deadlock.empty()) return findings.push_back(deadlock_finding(profile, overview.deadlock));
  const Recording& recording = profile.recording;
  const double start = overview.window.started, length = overview.window.duration;
  if (length < kShortestHang || !overview.missing_ranks.empty()) return;
  const double end = start + (1 - kDying) * length;
  double since = start;
  SignsOfLife life(profile);
  std::vector<std::optional<Id>> last(recording.threads.size());
  for (Id id = 0; id < recording.samples.size(); ++id) {
    const double time = clock_time_of(recording, recording.samples[id]);
    if (time > end) continue;
    if (life.is_shown_by(id)) since = std::max(since, time);
    if (since > start + length / 2) return;
    last[recording.samples[id].thread] = id;
  }
  std::vector<Id> waits;
  std::set<std::optional<int>> ranks_in_mpi;
  for (const std::optional<Id> id : last) {
    if (!id || !needs_job(profile, *id)) continue;
    const Sample& sample = recording.samples[*id];
    const Process& process = recording.process_of(sample);
    if (clock_time_of(recording, sample) < end - kDying * length - sample.weight) continue;
    if (process.exit && process.exit->status == 0) return;
    if (profile.activity(*id).doing == Doing::mpi) ranks_in_mpi.insert(process.rank);
    waits.push_back(*id);
  }
  // A lone rank may wait for one that was not recorded.
  if (waits.empty() || ranks_in_mpi.size() == 1 || start + length - since < kShortestHang) return;
  findings.push_back(standstill_finding(
      profile, FindingKind::hang, waits,
      fmt::format("The job seems to hang, since no thread has got any further for {}: {}. {}",
                  duration_text(end - since), waiters_words(profile, waits),
                  ranks_in_mpi.empty()
                      ? "Look for the thread that should have ended the wait."
                      : "Check that every send, receive and collective call has its match.")));
}

}  // namespace stackshot
