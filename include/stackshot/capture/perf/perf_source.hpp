#pragma once

#include "stackshot/capture/perf/perf_event.hpp"
#include "stackshot/capture/source.hpp"

namespace stackshot {

/// The source under --no-stop. It takes a running thread by a perf event's tick. Only the registers and the
/// top of the stack are of the tick's moment, so each snapshot's `care` says what else may be claimed of it.
///
/// An ordinary user gets no tick from inside the kernel. To wait for the next would give a call's time to the
/// code after it, so where the first tick is dropped, the thread's stack is searched for the call.
class PerfSource final : public SnapshotSource {
 public:
  explicit PerfSource(StackCopier& copier) : copier_(&copier) {}

  void take(std::span<SnapshotRequest* const> requests) override;
  void close_events() { events_.close_unused_since(Time::max()); }

 private:
  struct Watch;

  /// Nothing where the request has its outcome already.
  std::optional<Watch> start(SnapshotRequest& request);
  bool look(SnapshotRequest& request);
  bool arm(Watch& watch);
  void await(std::vector<Watch>& watches);
  /// True once the request has its outcome.
  bool settle(Watch& watch);

  Snapshot after_tick(Watch& watch, Glimpse glimpse);
  /// Nothing where a tick comes after all.
  std::optional<Snapshot> without_tick(Watch& watch);
  static std::optional<Snapshot> in_waking_call(Watch& watch);
  std::optional<Snapshot> in_same_transfer(const Watch& watch, const Snapshot& glimpsed);
  std::optional<Snapshot> at_next_fault(Watch& watch);
  std::optional<Snapshot> in_next_call(Watch& watch);

  /// False where the thread is armed for another try.
  bool finish(Watch& watch, Snapshot snapshot);

  StackCopier* copier_;
  PerfEventPool events_;
};

}  // namespace stackshot
