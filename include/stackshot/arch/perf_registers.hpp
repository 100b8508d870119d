#pragma once

// A thread that was not stopped: the registers that a perf event gives, and what its code shows of its call.

#include <cstdint>
#include <optional>
#include <string_view>

#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

/// For `sample_regs_user`. A sample holds one word for each bit, the lowest first.
std::uint64_t perf_register_mask();
Registers registers_from_perf(std::string_view words, bool in_kernel);

/// Enough code to hold all from the setting of a system call's number to the call.
inline constexpr Address kSyscallReach = 48;

/// The system call that `code` ends in, where the code or the registers show its number. The arguments that
/// the registers lack are 0.
std::optional<Syscall> syscall_ending(std::string_view code, const Registers& registers);
/// Whether `code` ends in a call, whose first argument on the stack it has set to this constant.
bool pushes_for_call(std::string_view code, long constant);
/// Whether a thread in the kernel entered it by a system call, where `code` ends at its pc.
bool entered_by_syscall(std::string_view code, const Registers& registers);

/// The registers at a function's first instruction, where its return address lies at `slot`. Nothing where a
/// call leaves no return address on the stack.
std::optional<Registers> registers_at_entry(Address function, Address slot);

/// The fixed place of the pointer that the call goes through in which `code`, which ends at `end`, ends.
std::optional<Address> slot_of_call(std::string_view code, Address end);

}  // namespace stackshot::arch
