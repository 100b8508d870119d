#include "merit.hpp"

#include <algorithm>

namespace stackshot {
namespace {

// Each outranks the next, being over twice as large. Most waits add the part of their thread's time in which
// it does something else, since a housekeeper hardly does.
constexpr double kMainThread = 0.1;
constexpr double kTeam = 0.045;      // Several threads wait there, or all at a barrier.
constexpr double kListener = 0.022;  // A main thread that waits for a request.
constexpr double kOtherThread = 0.01;
constexpr double kWorkerAtRest = 0.0045;  // It may be waiting for another thread, with a time limit.
constexpr double kFaint = 0.002;
constexpr double kDozing = 1e-4;
constexpr double kForThread = 1e-5;
constexpr double kForJoin = 1e-6;
constexpr double kSpare = 1e-7;
constexpr double kForChild = 1e-8;

double merit_of_wait_for_thread(const Profile& profile, const JobActivity& activity, Id id) {
  const Sample& sample = profile.recording.samples[id];
  const bool is_waking =
      sample.state == ThreadState::running && blocker_of(profile.recording, sample) == Blocker::thread;
  if (is_waking) return kCertainMerit;
  if (profile.paths[profile.path_of_sample[id]].wait == OpenMpWait::barrier) return kTeam;
  return is_held_up(profile, activity, id) ? kForThread : kSpare;
}

}  // namespace

double merit_of(const Profile& profile, const JobActivity& activity, Id sample, bool others_starve) {
  const Habits& thread = activity.habits[profile.recording.samples[sample].thread];
  const Doing doing = activity.doing[sample];
  const double variety = 1 - thread.part(doing);
  switch (doing) {
    case Doing::lock:
    case Doing::condition:
      return merit_of_wait_for_thread(profile, activity, sample);
    case Doing::join:
      return kForJoin;
    case Doing::event:
      return kDozing + (thread.is_main ? variety : 0);
    case Doing::timed:
      return kFaint + (thread.is_main ? variety : std::min(variety, kWorkerAtRest - kFaint));
    case Doing::pipe:
    case Doing::other_process:
      // The other end may be a thread's, and a main thread may only be waiting to be told to stop.
      if (thread.is_main && !others_starve && !thread.has_busy_sibling) return kMainThread + variety;
      return kFaint + std::min(variety, thread.is_main ? kMainThread : kOtherThread);
    case Doing::request:
      return (thread.is_main ? kListener : kFaint) + variety;
    default:
      if (others_starve && thread.never_woke && !waits_for_job(doing)) return kFaint;
      if (thread.is_main) return kMainThread + variety;
      return (activity.is_shared_pause[profile.path_of_sample[sample]] ? kTeam : kOtherThread) + variety;
  }
}

double merit_in_job(Doing wait, double merit, bool runs_others) {
  if (wait == Doing::child && runs_others) return kForChild;
  if (wait == Doing::other_process) return kWorkerAtRest;
  return wait == Doing::mpi ? kFaint : merit;
}

}  // namespace stackshot
