#pragma once

#include <span>
#include <utility>

#include "stackshot/sampler/ambush.hpp"
#include "stackshot/sampler/retake.hpp"
#include "stackshot/sampler/sampled_process.hpp"
#include "stackshot/sampler/stack_pool.hpp"

namespace stackshot {

/// From threads to samples, whatever the source of their snapshots.
class ThreadSampler {
 public:
  ThreadSampler(SnapshotSource& source, Unwinder& unwinder, StackPool& pool)
      : source_(&source), unwinder_(&unwinder), pool_(&pool) {}

  /// Sets each thread's `last` and `outcome`. All are copied before any is walked.
  void sample(std::span<SampledThread* const> threads, Ambush* ambush = nullptr);
  /// The same in place of a reading of this instant.
  void sample_again(std::span<SampledThread* const> threads);
  /// Adds the further looks at a running thread that its runtimes ask for.
  void look_again(SampledThread& thread, std::vector<RawSample>& looks);
  /// What ambushes have added to the pauses since the last call.
  Duration take_time_displaced() { return std::exchange(displaced_, {}); }

 private:
  std::vector<SnapshotRequest> copy(std::span<SampledThread* const> threads, Ambush* ambush);
  /// Reads again each thread whose `Cycle` is owed running, and that was found waiting.
  void catch_running(std::span<SampledThread* const> threads, std::span<SnapshotRequest> requests);
  void develop(std::span<SampledThread* const> threads, std::span<SnapshotRequest> requests);
  void develop(SampledThread& thread, SnapshotRequest& request);
  /// Sets `last` where the snapshot gives a true stack, even if another would give a longer one.
  SnapshotVerdict read(SampledThread& thread, const Snapshot& snapshot,
                       const std::optional<RawSample>& before, bool may_ask_for_stop);

  SnapshotSource* source_;
  Unwinder* unwinder_;
  StackPool* pool_;
  Duration displaced_{};
};

}  // namespace stackshot
