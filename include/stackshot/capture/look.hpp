#pragma once

// The look at procfs that decides how a thread is read.

#include "stackshot/capture/source.hpp"

namespace stackshot {

/// True where the thread runs. Otherwise the request has its outcome: one that waits is copied as it sleeps,
/// and is never woken.
///
/// The caller must read a running thread at once. Whatever it does in between favours the waits that the
/// thread enters meanwhile, by that time's part of the thread's cycle.
bool look_finds_running(StackCopier& copier, SnapshotRequest& request);

/// For a thread that woke during its copy: copies it if it is back in the wait that the look found, or else
/// gives false.
bool copy_in_same_wait(StackCopier& copier, SnapshotRequest& request);

}  // namespace stackshot
