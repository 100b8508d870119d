#pragma once

#include <cstdint>

#include "stackshot/runtimes/python/code.hpp"

namespace stackshot::python {

/// A hash of what a frame cannot change until its present instruction is over: which objects its variables
/// and its stack hold, and how far its loops have come. 0 where that cannot be read.
std::uint64_t progress_mark(const Objects& objects, Address frame, CodeTable::Entry& entry,
                            std::int32_t offset);

/// Only code that can jump back runs an instruction twice in one call, so other frames need no mark.
bool may_loop(const Objects& objects, Address code);

}  // namespace stackshot::python
