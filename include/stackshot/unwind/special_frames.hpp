#pragma once

// The few places in linkers' stubs and language runtimes where an unwind table is missing or untrue.

#include "stackshot/unwind/frame_table.hpp"
#include "stackshot/unwind/inference.hpp"

namespace stackshot {

/// A thread that has only just been made, and has nothing on its stack.
bool is_new_thread(const FrameInModule& frame);

/// libgcc ends a throw by writing the handler's registers over those that its own frame has saved. From then
/// on that frame's unwind entry leads to false callers.
bool is_entering_handler(const FrameInModule& frame, FrameTable& table);

/// swapcontext's unwind entry does not allow for the moment when it has a new stack and no return address.
bool is_changing_stacks(const FrameInModule& frame, FrameTable& table);

/// For a PLT stub or a clone call that has no unwind entry. This is read off the code, not guessed.
std::optional<arch::Registers> step_out_of_stub(const FrameInModule& frame);

/// For a frame that has saved nothing, and pushed so many bytes.
std::optional<arch::Registers> step_out_of_bare_frame(arch::Registers registers, Address pushed,
                                                      const Snapshot& snapshot);

}  // namespace stackshot
