#pragma once

#include "stackshot/capture/source.hpp"

namespace stackshot {

/// Takes each thread's snapshot from the source that disturbs it least: a waiting thread is never stopped.
///
/// A thread may start or cease to wait between the first look and the copy. Taking it as it then is would
/// favour whichever state is quicker to copy, so the first look decides the state, and the copy waits
/// briefly for that state to come round again.
class Camera final : public SnapshotSource {
 public:
  Camera(SnapshotSource& of_waiting, SnapshotSource& of_running)
      : of_waiting_(&of_waiting), of_running_(&of_running) {}

  void take(std::span<SnapshotRequest* const> requests) override;

 private:
  void chase_waiting(SnapshotRequest& request, Time deadline);
  void chase_running(SnapshotRequest& request, Time deadline);
  void let_settle(const SnapshotRequest& request);

  SnapshotSource* of_waiting_;
  SnapshotSource* of_running_;
};

}  // namespace stackshot
