#include "stackshot/sampler/retake.hpp"

namespace stackshot {

bool retake_until_enough(SnapshotSource& source, SnapshotRequest& request, const SnapshotJudge& judge) {
  for (int snapshots = 1; request.outcome == SnapshotRequest::Outcome::taken; ++snapshots) {
    SnapshotVerdict verdict = judge(request.snapshot, true);
    if (verdict == SnapshotVerdict::needs_registers || verdict == SnapshotVerdict::needs_stop) {
      const bool waits = verdict == SnapshotVerdict::needs_registers;
      SnapshotRequest stop{request.thread,
                           waits ? SnapshotRequest::Want::all_registers : SnapshotRequest::Want::still};
      source.take_one(stop);
      // The first look decided its state, so a later moment in the other will not do.
      if (stop.outcome == SnapshotRequest::Outcome::taken && stop.snapshot.waiting == waits)
        request.snapshot = std::move(stop.snapshot);
      verdict = judge(request.snapshot, false);
    }
    if (verdict == SnapshotVerdict::enough) return true;
    if (snapshots == kMostSnapshots) break;
    request = {request.thread};
    source.take_one(request);
  }
  return false;
}

}  // namespace stackshot
