#pragma once

// What a stop does to each system call.

#include <optional>
#include <string>
#include <string_view>

#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

std::string syscall_name(long number);

/// The kernel resumes this wait after a stop, with its deadline, and the thread cannot tell.
bool stop_is_invisible(const Syscall& call);

/// When this call fails with EINTR it has done nothing, so it may be made again.
bool restarts_safely(const Syscall& call);

/// A stop in the middle makes this call return with part of its bytes, where it would have moved all.
bool moves_all_bytes(const Syscall& call);

/// The registers show that such a call returned with less than it was asked for.
bool returned_short(const Syscall& call, long result);

/// The kernel adds one to a thread's count of writes when this call returns.
bool is_counted_write(const Syscall& call);

/// Stands for an earlier call that the kernel resumed after a stop.
bool is_resumed_call(long number);

inline constexpr Address kNumberedCallSize = 7;

/// The call that was resumed, where `code`, the kNumberedCallSize bytes before the pc, sets its number.
std::optional<long> resumed_call_in(std::string_view code);

}  // namespace stackshot::arch
