#pragma once

#include "stackshot/capture/source.hpp"

namespace stackshot {

/// Copies a thread while it sleeps, and keeps the copy only if it did not run meanwhile. It never wakes one.
class WaitingSource final : public SnapshotSource {
 public:
  explicit WaitingSource(StackCopier& copier) : copier_(&copier) {}

  void take(std::span<SnapshotRequest* const> requests) override;

 private:
  SnapshotRequest::Outcome look_at(SnapshotRequest& request);
  SnapshotRequest::Outcome copy(SnapshotRequest& request);

  StackCopier* copier_;
};

}  // namespace stackshot
