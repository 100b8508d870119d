#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

std::string syscall_name(long number);

/// The kernel's own result for a call that it will make again, from its include/linux/errno.h. A program
/// never sees it.
inline constexpr long kRestartUnlessHandled = -514;

/// A stopped thread with this result of its call was waiting in it.
bool is_broken_wait(long result);

/// The kernel resumes this wait after a stop, with its deadline, and the thread cannot tell.
bool stop_is_invisible(const Syscall& call);

/// The kernel adds one to a thread's count of writes when this call returns.
bool is_counted_write(const Syscall& call);

/// Stands for an earlier call that the kernel resumed after a stop.
bool is_resumed_call(long number);

/// The call that was resumed, where `code`, the kNumberedCallSize bytes before the pc, sets its number.
std::optional<long> resumed_call_in(std::string_view code);

}  // namespace stackshot::arch
