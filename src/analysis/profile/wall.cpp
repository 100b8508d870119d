#include "wall.hpp"

#include <algorithm>

#include "claims.hpp"
#include "stackshot/analysis/profile/holders.hpp"

namespace stackshot {
namespace {

/// A helper thread that lives for a moment does not make a program parallel.
constexpr double kFewThreads = 0.05;

/// A thread that starts others and waits for their end has nothing better to do.
bool only_supervises(const Profile& profile, const JobActivity& activity, Id id) {
  return (activity.doing[id] == Doing::join || activity.doing[id] == Doing::child) &&
         activity.habits[profile.recording.samples[id].thread].part(Doing::work) < kBusy;
}

class Divider {
 public:
  Divider(const Profile& profile, const JobActivity& activity, const Instants& instants)
      : profile_(profile),
        activity_(activity),
        holders_(find_holders(profile.recording)),
        claims_(find_claims(profile, activity, instants, holders_)) {}

  double claim(Id sample) const { return claims_[sample]; }

  /// A wait is laid on its holder, or else on those that work in its process, or else in the job.
  void divide(const Instant& instant, std::vector<WallPart>& parts) const {
    double job_claims = 0;
    double job_waiting = 0;
    for (const std::span<const Id> samples : instant) {
      double claims = 0;
      double waiting = 0;
      for (const Id id : samples) {
        claims += claims_[id];
        parts[id].waits = claims_[id] == 0 && is_held_up(profile_, activity_, id);
        if (!parts[id].waits) continue;
        if (only_supervises(profile_, activity_, id)) continue;
        const bool has_holder = holders_[id] && claims_[*holders_[id]] > 0;
        (has_holder ? parts[*holders_[id]].waiting_caused : waiting) += profile_.thread_time_of(id);
      }
      job_claims += claims;
      if (claims == 0) {
        job_waiting += waiting;
        continue;
      }
      for (const Id id : samples) parts[id].waiting_caused += waiting * claims_[id] / claims;
    }
    for (const std::span<const Id> samples : instant) {
      for (const Id id : samples) {
        parts[id].seconds = profile_.thread_time_of(id) * claims_[id] / job_claims;
        parts[id].waiting_caused += job_waiting * claims_[id] / job_claims;
      }
    }
  }

 private:
  const Profile& profile_;
  const JobActivity& activity_;
  std::vector<std::optional<Id>> holders_;
  std::vector<double> claims_;
};

/// A pool that is never used, or a main thread that only joins, does not make a program parallel.
bool is_telling_wait(const Profile& profile, const JobActivity& activity, Id id) {
  const Sample& sample = profile.recording.samples[id];
  const Habits& thread = activity.habits[sample.thread];
  const Doing doing = activity.doing[id];
  if (only_supervises(profile, activity, id)) return false;
  return thread.role_works || doing == Doing::lock || doing == Doing::mpi || profile.all_idle;
}

}  // namespace

WallClock divide_instants(const Profile& profile, const JobActivity& activity,
                          const std::vector<Id>& samples) {
  const Recording& recording = profile.recording;
  const Instants instants(recording, samples);
  const Divider divider(profile, activity, instants);
  WallClock clock{std::vector<WallPart>(recording.samples.size())};
  instants.for_each([&](const Instant& instant) { divider.divide(instant, clock.parts); });
  share_clock_among_ranks(profile, activity, samples, clock.parts);

  double seconds = 0;
  double sharing = 0;
  double telling = 0;
  std::vector<bool> takes_part(recording.threads.size());
  for (const Id id : samples) {
    WallPart& part = clock.parts[id];
    const double time = profile.thread_time_of(id);
    if (!waits_for_job(activity.doing[id])) part.working = divider.claim(id) * time;
    if (!profile.selection.includes_time(recording.samples[id].time)) continue;
    seconds += part.seconds;
    sharing += divider.claim(id) * time;
    clock.working += part.working;
    if (part.waits) clock.waiting += time;
    if (part.waits && is_telling_wait(profile, activity, id)) telling += time;
    if (part.waits || part.seconds > 0) takes_part[recording.samples[id].thread] = true;
  }
  if (seconds == 0) return clock;
  clock.threads = static_cast<std::size_t>(std::ranges::count(takes_part, true));
  clock.working /= seconds;
  clock.waiting /= seconds;
  clock.is_parallel = sharing > seconds * (1 + kFewThreads) || telling > seconds * kFewThreads;
  return clock;
}

}  // namespace stackshot
