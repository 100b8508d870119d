#pragma once

// What may be claimed of a thread that ran on while it was read.

#include "stackshot/runtimes/runtimes.hpp"

namespace stackshot {

/// The kernel's copy ends at a page that the thread has never touched, as in a large buffer. To read such
/// pages maps them. True if another tick's copy should then reach `wanted`.
bool map_untouched_pages(const ProcessView& process, const Snapshot& glimpsed, Address wanted);

/// In place of Runtimes::read. It keeps only what holds, and marks the stack with what is in doubt.
Findings read_unstopped(Runtimes& runtimes, pid_t tid, const Snapshot& snapshot, Walk& walk);

/// Of two readings, innermost first, the outer frames that are in both. The rest become one unknown frame.
std::vector<ScriptFrame> agreed_frames(std::vector<ScriptFrame> one, const std::vector<ScriptFrame>& other);

}  // namespace stackshot
