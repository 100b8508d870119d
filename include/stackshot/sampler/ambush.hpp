#pragma once

#include <sched.h>

#include <optional>
#include <span>

#include "stackshot/capture/source.hpp"
#include "stackshot/sampler/cycle.hpp"

namespace stackshot {

/// Reads a thread that our mere presence would move, such as a busy server's.
///
/// From another processor we keep its partner from running, and it moves on while we get ready to stop it.
/// So we sleep for a moment on its own processor, and our waking holds it just where it is.
class Ambush {
 public:
  /// Returns when that sleep ends.
  Ambush(CapturedThread& thread, Cycle& cycle);
  Ambush(const Ambush&) = delete;
  ~Ambush() { leave(); }

  /// Takes the requests up to the thread's own and those of its processor, gives that back, and then takes
  /// the rest. Gives the time by which we made its stop longer.
  Duration take(SnapshotSource& source, std::span<SnapshotRequest* const> requests);

 private:
  bool was_waiting(const SnapshotRequest& request) const;
  void leave();

  CapturedThread* thread_;
  Duration worked_before_;
  cpu_set_t allowed_{};
  std::optional<int> processor_;     // While we are bound to it.
  std::optional<long> preemptions_;  // Of the thread, before our sleep.
  Time woke_;
  std::optional<Activity> look_;  // At that moment.
};

}  // namespace stackshot
