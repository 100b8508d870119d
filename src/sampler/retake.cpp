#include "stackshot/sampler/retake.hpp"

namespace stackshot {

bool retake_until_enough(SnapshotSource& source, SnapshotRequest& request, const SnapshotJudge& judge) {
  for (int snapshots = 1; request.outcome == SnapshotRequest::Outcome::taken; ++snapshots) {
    SnapshotVerdict verdict = judge(request.snapshot, true);
    if (verdict == SnapshotVerdict::needs_registers) {
      SnapshotRequest stop{request.thread, SnapshotRequest::Want::all_registers};
      source.take_one(stop);
      // The look decided where it is, so a later place will not do.
      if (stop.outcome == SnapshotRequest::Outcome::taken && stop.snapshot.waiting &&
          stop.snapshot.registers.sp() == request.snapshot.registers.sp())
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
