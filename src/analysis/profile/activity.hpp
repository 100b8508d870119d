#pragma once

// What each sample's thread is doing, as far as that can be told from the sample and its thread alone.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

enum class Doing : std::uint8_t {
  work,
  // Waiting for the job.
  lock,
  condition,  // Also spinning, and a pipe between threads.
  join,
  mpi,
  child,
  other_process,  // On a pipe, in a job of several.
  // Waiting for the outside world. Blocker says what these mean.
  timed,
  pipe,
  poll,
  request,
  event,
  pause,
  disk,  // Only a main thread's, or a page fault. Another may be flushing a log that nobody waits for.
};

inline bool waits_for_job(Doing doing) { return doing > Doing::work && doing < Doing::timed; }

/// A thread that works for less of its time than this sets no pace.
inline constexpr double kBusy = 0.05;

/// What a thread did over the window.
struct Habits {
  std::array<std::size_t, static_cast<std::size_t>(Doing::disk) + 1> counts{};
  std::size_t samples = 0;
  std::optional<Id> role;  // The function that it was started for. A pool's threads have the same.
  bool is_main = false;
  bool is_brief = false;  // It is one of several that came and went, as those that serve one request do.
  bool has_busy_sibling = false;
  bool never_woke = false;
  bool in_launcher = false;
  bool role_works = false;  // It was seen working, or another of its role was.

  double part(Doing doing) const {
    return samples == 0 ? 0 : double(counts[static_cast<std::size_t>(doing)]) / double(samples);
  }
};

struct JobActivity {
  std::vector<Doing> doing;                   // By sample.
  std::vector<Habits> habits;                 // By thread.
  std::vector<bool> has_own_code, in_openmp;  // By path.
  std::vector<bool> is_shared_pause;          // By path: more than one thread pauses there.
};

/// Sets Path::call.
void find_wait_calls(Profile& profile);

JobActivity activity_of(const Profile& profile, const std::vector<Id>& samples);

/// Whether a sample waits for the job and could be of use to it, as a library's spare threads could not.
bool is_held_up(const Profile& profile, const JobActivity& activity, Id sample);

}  // namespace stackshot
