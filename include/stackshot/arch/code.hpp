#pragma once

// Code that is known by its bytes: calls, read backwards, and the fixed sequences of linkers and runtimes.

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

inline constexpr Address kCloneReach = 9;

enum class CloneSide { parent, child };

/// glibc leaves the few instructions after its clone call without an unwind entry, because they run on two
/// stacks. Which of those this thread is on, where its pc is there. `code` starts kCloneReach bytes before
/// the pc.
std::optional<CloneSide> side_of_clone(std::string_view code, const Registers& registers);

inline constexpr Address kDirectCallSize = 5;

/// Where `code` has the jump that takes an exception to its handler, as __builtin_eh_return compiles.
std::optional<Address> find_jump_to_handler(std::string_view code);

/// Whether `code`, which ends at the pc, has loaded a ucontext's stack pointer and not yet pushed its pc.
bool is_between_contexts(std::string_view code);

/// The bytes pushed since the call, at an offset into a section of PLT stubs.
std::optional<Address> pushed_in_plt(std::string_view section, Address offset);

/// The GOT slot that the stub around this offset jumps through, counted from the section's start.
std::optional<Address> plt_slot(std::string_view section, Address offset);

/// How a relocation that a JIT's debug information or unwind table can have is applied.
struct RelocationForm {
  std::size_t size = 0;
  bool is_relative = false;
};

std::optional<RelocationForm> relocation_form(std::uint32_t type);

}  // namespace stackshot::arch
