#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "stackshot/capture/pause_totals.hpp"
#include "stackshot/capture/ptrace/mender.hpp"
#include "stackshot/capture/ptrace/wait_status.hpp"
#include "stackshot/capture/source.hpp"
#include "stackshot/capture/waiting/thread_probe.hpp"

namespace stackshot {

/// The only code that stops a thread: seize, interrupt, mend, copy, detach.
class Stopper {
 public:
  /// `on_seize` is told of each thread that we have begun to trace.
  Stopper(StackCopier& copier, std::function<void(const ThreadProbe&)> on_seize)
      : copier_(&copier), on_seize_(std::move(on_seize)) {}

  /// Looks at each thread in turn, and stops those that run.
  /// False where a tracee could not be detached, so that the calling thread must exit to release it.
  /// Some other thread must interrupt this one with a signal now and then, for it to see its deadlines.
  [[nodiscard]] bool stop_each(std::span<SnapshotRequest* const> requests);

  PauseTotals take_totals() { return std::exchange(totals_, {}); }

 private:
  struct Stop {
    ThreadProbe* probe = nullptr;
    SnapshotRequest* request = nullptr;  // Null for a thread that is only held.
    TaskStat stat;
    ThreadCounters counters;
    Time interrupted;
  };

  /// Does all that can be done before the look.
  static std::optional<Stop> prepare(ThreadProbe& probe, SnapshotRequest* request);
  void stop_promptly(const Stop& stop);
  void stop_behind_leader(std::vector<Stop> stops);
  bool is_to_be_stopped(const Stop& stop);
  void interrupt(Stop stop);
  /// Serves the awaited threads until none is left that may still stop.
  void serve_awaited();
  /// Copies and releases one tracee that has stopped. False where none has.
  bool serve_one(bool may_sleep);
  std::optional<WaitStatus> next_stop(bool may_sleep) const;
  void copy_and_release(const WaitStatus& status, const Stop& stop);
  void note_mending(pid_t tid, Mender::Outcome outcome, long call, bool was_short);
  bool any_may_still_stop();

  StackCopier* copier_;
  Mender mender_;
  std::function<void(const ThreadProbe&)> on_seize_;
  std::vector<Stop> awaited_;
  std::optional<Stop> held_leader_;
  bool all_released_ = true;
  PauseTotals totals_;
};

}  // namespace stackshot
