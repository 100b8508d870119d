#pragma once

#include "stackshot/capture/perf/perf_event.hpp"
#include "stackshot/capture/source.hpp"

namespace stackshot {

/// Takes running threads by a perf event's tick, and never stops one. Only the registers and the top of the
/// stack are of the tick's moment, so each snapshot's `care` says what else may be claimed of it.
///
/// An ordinary user gets no tick from inside the kernel. To wait for the next would give a call's time to the
/// code after it, so where the first tick is dropped, the thread's stack is searched for the call.
class PerfSource final : public SnapshotSource {
 public:
  PerfSource(StackCopier& copier, bool is_only_source) : copier_(&copier), is_only_source_(is_only_source) {}

  void take(std::span<SnapshotRequest* const> requests) override;
  void close_unused_since(Time moment) { events_.close_unused_since(moment); }

 private:
  struct Watch;

  /// Nothing where the request has its outcome already.
  std::optional<Watch> arm(SnapshotRequest& request);
  bool arm_while_running(Watch& watch);
  void await(std::vector<Watch>& watches);
  /// True once the request has its outcome.
  bool settle(Watch& watch);

  Snapshot after_tick(const Watch& watch, Glimpse glimpse);
  /// Nothing where a tick comes after all.
  std::optional<Snapshot> without_tick(const Watch& watch);
  static std::optional<Snapshot> in_waking_call(Watch& watch);
  std::optional<Snapshot> in_same_transfer(const Watch& watch, const Snapshot& glimpsed);
  std::optional<Snapshot> at_next_fault(const Watch& watch);
  std::optional<Snapshot> in_next_call(const Watch& watch);

  /// The stack as it is now, from well below where it was last seen. It has no registers.
  Snapshot copy_around(const CapturedThread& thread);
  Snapshot copy_beside_stack(const CapturedThread& thread);
  /// False where the thread is armed for another try.
  bool finish(Watch& watch, Snapshot snapshot);

  StackCopier* copier_;
  bool is_only_source_;  // Of running threads.
  PerfEventPool events_;
};

}  // namespace stackshot
