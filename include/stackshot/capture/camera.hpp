#pragma once

#include <span>

#include "stackshot/capture/ptrace/tracer.hpp"

namespace stackshot {

struct SnapshotRequest {
  enum class Outcome {
    gone,
    taken,
    unchanged,   // It has not run since its last shot, which still holds.
    same_write,  // It has run, but only inside the write of its last shot. Of the snapshot, `waiting` is set.
    refused,     // Another tracer has it.
    stuck,       // It neither waits nor stops.
  };

  ThreadProbe* thread = nullptr;
  const StackBounds* bounds = nullptr;

  Outcome outcome = Outcome::gone;
  Snapshot snapshot;
};

/// Takes each thread's snapshot in the way that disturbs it least: a waiting thread is never stopped.
///
/// A thread may start or cease to wait between the first look and the copy. Taking it as it then is would
/// favour whichever state is quicker to copy, so the first look decides the state, and the copy waits
/// briefly for that state to come round again.
class Camera {
 public:
  void take(std::span<SnapshotRequest> shots);

  /// All registers of a thread whose wait a stop cannot disturb. Nothing where it no longer is in one.
  std::optional<Snapshot> stop_waiting(ThreadProbe& thread, const StackBounds& bounds);

  /// Shots are taken from within its repeat().
  Tracer& tracer() { return tracer_; }

 private:
  bool copy_waiting(SnapshotRequest& shot);
  void chase_waiting(SnapshotRequest& shot, Time deadline);
  void chase_running(SnapshotRequest& shot, Time deadline);
  StopRequest stop_running(const SnapshotRequest& shot, Duration patience);

  StackCopier copier_;
  Tracer tracer_{copier_};
};

}  // namespace stackshot
