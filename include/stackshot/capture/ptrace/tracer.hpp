#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <mutex>
#include <span>

#include "stackshot/capture/ptrace/stopper.hpp"

namespace stackshot {

/// Keeps the sampler's work on a thread that can be thrown away. A tracee that never stops cannot be
/// detached, and would freeze when it woke: only the exit of the thread that traces it lets it go.
///
/// All of an instant runs on that one thread. Handing only the stops over to it would cost two wake-ups
/// each, and those can land on the target's processor.
class Tracer final : public SnapshotSource {
 public:
  explicit Tracer(StackCopier& copier);

  /// Calls `step` on that thread until it gives false. The thread may be replaced between two steps, so a
  /// step must end soon after its last stop. When this returns, no thread is held or traced.
  void repeat(const std::function<bool()>& step);

  /// Stops those that run, and on request one that waits. Only from within a step.
  void take(std::span<SnapshotRequest* const> requests) override;

  PauseTotals take_totals() { return stopper_.take_totals(); }

 private:
  /// False once `step` has given false.
  bool work(const std::function<bool()>& step);
  void note_seized(const ThreadProbe& thread);
  void set_watchdog(Duration interval) const;
  void unblock_worker();

  Stopper stopper_;
  Descriptor watchdog_;      // Wakes the thread that called repeat(), which otherwise sleeps.
  sigset_t resting_mask_{};  // The worker's, while it holds no thread.
  std::atomic<pid_t> worker_ = 0;
  std::atomic<bool> worker_is_done_ = false;
  bool worker_is_spent_ = false;
  std::mutex mutex_;
  std::vector<pid_t> reapable_;
};

}  // namespace stackshot
