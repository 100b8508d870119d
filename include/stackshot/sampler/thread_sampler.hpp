#pragma once

#include <set>
#include <span>

#include "stackshot/capture/camera.hpp"
#include "stackshot/sampler/watched_process.hpp"
#include "stackshot/unwind/unwinder.hpp"

namespace stackshot {

/// Stores equal stacks once, for as long as some sample has them.
class StackPool {
 public:
  std::shared_ptr<const RawStack> intern(RawStack stack);
  std::size_t frames() const { return frames_; }
  void drop_unused();

 private:
  struct ByValue {
    bool operator()(const std::shared_ptr<const RawStack>& left,
                    const std::shared_ptr<const RawStack>& right) const {
      return *left < *right;
    }
  };

  std::set<std::shared_ptr<const RawStack>, ByValue> stacks_;
  std::size_t frames_ = 0;
  std::size_t frames_after_drop_ = 0;
};

/// From threads to samples: snapshot, walk, and another snapshot where the first proves not to be enough.
class ThreadSampler {
 public:
  /// Sets each thread's `last`, `ran` and `gone`. All are copied before any is walked.
  void sample(std::span<WatchedThread* const> threads);

  Tracer& tracer() { return camera_.tracer(); }
  StackPool& pool() { return pool_; }

 private:
  void develop(WatchedThread& thread, SnapshotRequest& shot);
  /// False where another snapshot would do better. `last` is then set only if this one is sound, though cut.
  bool read_snapshot(WatchedThread& thread, Snapshot& snapshot, const std::optional<RawSample>& before);
  Walk walk(WatchedThread& thread, Snapshot& snapshot, bool is_stopped);
  void record_unreadable(WatchedThread& thread, const std::string& reason);

  Camera camera_;
  Unwinder unwinder_;
  StackPool pool_;
};

}  // namespace stackshot
