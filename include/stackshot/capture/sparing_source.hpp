#pragma once

#include "stackshot/capture/source.hpp"

namespace stackshot {

/// Takes the snapshot of a running thread without a stop where it is at a call to spare, and leaves the
/// others to a source that stops them.
class SparingSource final : public SnapshotSource {
 public:
  SparingSource(StackCopier& copier, SnapshotSource& stopping) : copier_(&copier), stopping_(&stopping) {}

  void take(std::span<SnapshotRequest* const> requests) override;

 private:
  bool spare(SnapshotRequest& request);
  std::optional<Snapshot> copy_at_a_mark(const CapturedThread& thread);

  StackCopier* copier_;
  SnapshotSource* stopping_;
};

}  // namespace stackshot
