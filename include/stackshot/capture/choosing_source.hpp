#pragma once

#include "stackshot/capture/source.hpp"

namespace stackshot {

/// Gives each running thread to a source that stops it, or to one that does not where a stop could do harm.
class ChoosingSource final : public SnapshotSource {
 public:
  /// `stopping` is null where no thread may ever be stopped.
  ChoosingSource(SnapshotSource& glimpsing, SnapshotSource* stopping)
      : glimpsing_(&glimpsing), stopping_(stopping) {}

  void take(std::span<SnapshotRequest* const> requests) override;

 private:
  SnapshotSource* glimpsing_;
  SnapshotSource* stopping_;
};

}  // namespace stackshot
