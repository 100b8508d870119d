#pragma once

// The loop of copy, unwind and copy again. Only a walk shows whether a snapshot held enough.

#include <functional>

#include "stackshot/capture/source.hpp"

namespace stackshot {

/// Enough for the copy to grow from its first size to its limit, meeting new libraries as it does.
inline constexpr int kMostSnapshots = 8;

enum class SnapshotVerdict : std::uint8_t { enough, retake, needs_registers };

/// It says the last only where the second argument allows that.
using SnapshotJudge = std::function<SnapshotVerdict(const Snapshot&, bool may_ask_for_stop)>;

/// Has the request's snapshot judged, and others after it. False where none was enough: the request's outcome
/// then says why there was no further one, or is `taken` where there were too many.
bool retake_until_enough(SnapshotSource& source, SnapshotRequest& request, const SnapshotJudge& judge);

}  // namespace stackshot
