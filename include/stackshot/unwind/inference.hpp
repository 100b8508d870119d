#pragma once

// Steps that no unwind table gives. Each guess must pass a test that a wrong one would fail: the return
// address that it finds has to follow a call of this very function.

#include <optional>

#include "stackshot/unwind/frame_table.hpp"

namespace stackshot {

/// A frame, in a module that has an ELF file.
struct FrameInModule {
  const ElfFile& elf;
  FrameTable& table;
  Address bias;
  Address address;  // In the module's numbering.
  const arch::Registers& registers;
  bool is_call;
};

/// A thread that has only just been made, and has nothing on its stack.
bool is_new_thread(const FrameInModule& frame);

/// libgcc ends a throw by writing the handler's registers over those that its own frame has saved. From then
/// on that frame's unwind entry leads to false callers.
bool is_entering_handler(const FrameInModule& frame);

/// swapcontext's unwind entry does not allow for the moment when it has a new stack and no return address.
bool is_changing_stacks(const FrameInModule& frame);

/// For a PLT stub or a clone call that has no unwind entry. This is read off the code, not guessed.
std::optional<arch::Registers> step_out_of_stub(const FrameInModule& frame, const Snapshot& snapshot);

/// For a frame whose entry needs a frame pointer that is not known.
std::optional<arch::Registers> step_by_prologue(const FrameInModule& frame, const Snapshot& snapshot);

/// For code with no entry, such as hand-written assembly.
std::optional<arch::Registers> step_without_entry(const FrameInModule& frame, const Snapshot& snapshot);

/// The code of a module that ends at an address, as much as a call can take.
std::string_view code_before(const ElfFile& elf, Address address);

}  // namespace stackshot
