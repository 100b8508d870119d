#pragma once

#include "stackshot/unwind/unwinder.hpp"

namespace stackshot {

/// The number of the system call that a snapshot is in. The code has to show it where the kernel does not:
/// for a tick, and for a wait that has gone on after a stop, which the kernel shows under one number for all.
std::optional<int> call_number(const Snapshot& snapshot, const Walk& walk);

}  // namespace stackshot
