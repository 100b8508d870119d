#pragma once

#include "stackshot/capture/source.hpp"

namespace stackshot {

/// Copies all that must be of one moment, from a live thread that cannot run. `snapshot` has its registers.
/// To keep a pause short, the stack's bytes may stay with the copier until its fill(). False where the thread
/// has gone.
bool copy_still_thread(StackCopier& copier, const CapturedThread& thread, Snapshot& snapshot,
                       bool reuse = false);

}  // namespace stackshot
