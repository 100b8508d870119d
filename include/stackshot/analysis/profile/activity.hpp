#pragma once

// Who works and who waits for whom, at each instant. It is worked out once for a recording, whatever is
// selected, and all that weighs or joins samples reads it. docs/parallel.md states the rule.

#include <cstdint>
#include <optional>
#include <vector>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

enum class Doing : std::uint8_t {
  work,
  // Waiting for the job.
  result,  // For work that it asked for, which is joined under its stack.
  lock,    // A mutex, the GIL or a file lock.
  peer,    // A condition, a barrier, a spin or a pipe. Also a join or a child, where the worker is unknown.
  mpi,
  spare,  // A pool's thread that has no task, or a launcher's.
  // Waiting for the outside.
  outside,    // A sleep, a disk or the network.
  listening,  // A request, a signal or a key. Also a condition with a time limit.
};

inline bool waits_for_job(Doing doing) { return doing > Doing::work && doing < Doing::outside; }

/// What says that the job waits for a thread that does not run.
enum class Proof : std::uint8_t {
  none,
  team,     // It was started for the same function as one that works.
  awaited,  // It holds a lock that is wanted, or does what another asked for.
  stall,    // Nothing outside can explain it: a deadlock, a barrier, MPI, or work that is being passed on.
};

/// One sample's part in its instant. Other threads are given by their samples of that instant.
struct SampleActivity {
  Doing doing = Doing::work;
  Proof proof = Proof::none;
  std::optional<Id> holder;     // The recording names it as what this one waits for.
  std::optional<Id> works_for;  // This one's path goes on into its path.
};

struct JobModel {
  std::vector<SampleActivity> activities;  // By sample.
  std::vector<std::vector<Id>> deadlocks;  // Samples: each waits for the next, and the last for the first.
  std::vector<bool> is_idle;               // By thread: one wait covers nearly all of its samples.
  std::vector<bool> is_launcher;           // By process.
};

}  // namespace stackshot
