#pragma once

// The frame that the kernel lays down to run a signal handler: sigreturn(2), and `ucontext_t` in
// getcontext(3).

#include <optional>
#include <string_view>

#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

/// Whether a pc is in the code that handlers return to. `code` starts kTrampolineReach bytes before it.
bool is_signal_trampoline(std::string_view code);

/// The interrupted registers, given the stack's bytes from the trampoline's stack pointer up.
std::optional<Registers> interrupted_registers(std::string_view stack);

/// Where `stack`, copied from the stack pointer `start`, is an alternate signal stack: the stack pointer that
/// was left for it.
std::optional<Address> stack_left_for_handler(std::string_view stack, Address start);

}  // namespace stackshot::arch
