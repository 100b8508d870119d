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
  disk,
};

inline bool waits_for_job(Doing doing) { return doing > Doing::work && doing < Doing::timed; }

/// What a thread did over the window.
struct Habits {
  std::array<std::size_t, static_cast<std::size_t>(Doing::disk) + 1> counts{};
  std::size_t samples = 0;
  std::optional<Id> role;  // The function that it was started for. A pool's threads have the same.
  bool is_main = false;
  bool is_brief = false;  // It came and went, as a thread that serves one request does.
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
};

/// Sets Path::call.
void find_wait_calls(Profile& profile);

JobActivity activity_of(const Profile& profile, const std::vector<Id>& samples);

}  // namespace stackshot
