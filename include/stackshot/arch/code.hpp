#pragma once

// What can be told about a frame from machine code alone.

#include <optional>
#include <string_view>

#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

inline constexpr Address kLongestCall = 7;

struct Call {
  std::optional<Address> target;  // Unknown for a call through a pointer.
};

/// The call instruction that `code`, which ends at `end`, ends in.
std::optional<Call> call_ending_at(std::string_view code, Address end);

/// Where a frame keeps its link to its caller.
struct FrameLink {
  Address return_address_at = 0;
  Address caller_sp = 0;
  std::optional<Address> frame_pointer_at;  // Not set where the frame left that register alone.
};

/// For a function that has pushed so many bytes since it was called.
FrameLink link_above(Address sp, Address pushed);
FrameLink link_at_frame_pointer(Address frame_pointer);

/// How far the frame pointer lies above the stack pointer once the prologue has run. Nothing where the
/// function sets none up, or sizes its frame at run time.
std::optional<Address> frame_pointer_offset(std::string_view function);

bool sets_frame_pointer(std::string_view function);

inline constexpr Address kCloneReach = 9;

enum class CloneSide { parent, child };

/// glibc leaves the few instructions after its clone call without an unwind entry, because they run on two
/// stacks. Which of those this thread is on, where its pc is there. `code` starts kCloneReach bytes before
/// the pc.
std::optional<CloneSide> side_of_clone(std::string_view code, const Registers& registers);

/// The code that the first function of a makecontext coroutine returns to.
bool is_coroutine_exit(std::string_view code);

inline constexpr Address kDirectCallSize = 5;

/// Where `code` has the jump that takes an exception to its handler, as __builtin_eh_return compiles.
std::optional<Address> find_jump_to_handler(std::string_view code);

/// Whether `code`, which ends at the pc, has loaded a ucontext's stack pointer and not yet pushed its pc.
bool is_between_contexts(std::string_view code);

/// False only where no instruction in `code` can be a return.
bool may_return(std::string_view code);

/// The bytes pushed since the call, at an offset into a section of PLT stubs.
std::optional<Address> pushed_in_plt(std::string_view section, Address offset);

/// The GOT slot that the stub around this offset jumps through, counted from the section's start.
std::optional<Address> plt_slot(std::string_view section, Address offset);

}  // namespace stackshot::arch
