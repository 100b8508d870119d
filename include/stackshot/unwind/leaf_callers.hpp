#pragma once

// procfs does not give a waiting thread's link register, and a function that calls nothing has its return
// address nowhere else. But few places call such a function, and the stack shows which of them can have.

#include "stackshot/unwind/inference.hpp"
#include "stackshot/unwind/unwinder.hpp"

namespace stackshot {

/// The registers of the leaf's caller, where exactly one call in the process fits the stack.
std::optional<arch::Registers> find_caller_of_leaf(const FrameInModule& leaf, const PlacedModule& placed,
                                                   AddressSpace& space, Unwinder& unwinder);

}  // namespace stackshot
