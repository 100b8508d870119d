#pragma once

// What a stop does to each system call. To the kernel a stop is a signal with no handler: signal(7),
// "Interruption of system calls and library functions by stop signals". docs/safety.md lists the outcome.

#include <optional>
#include <string>
#include <string_view>

#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

inline constexpr long kEpollPwait2 = 441;  // Newer than some systems' headers.

std::string syscall_name(long number);

/// The kernel's own result for a call that it will make again, from its include/linux/errno.h. A program
/// never sees it.
inline constexpr long kRestartUnlessHandled = -514;

/// A stopped thread with this result of its call was waiting in it.
bool is_broken_wait(long result);

/// The kernel resumes this wait after a stop, with its deadline, and the thread cannot tell.
bool stop_is_invisible(const Syscall& call);

/// When this call fails with EINTR it has done nothing, so it may be made again.
bool restarts_safely(const Syscall& call);

/// The kernel itself makes this call again after a stop, and its timeout starts anew.
bool kernel_restarts_timeout(const Syscall& call);

/// Making this call again loses something: the time that it had waited, or the work that it had done.
bool restart_loses_progress(const Syscall& call);

/// How a stop can make a call return with part of what it would have moved.
enum class Shortening : std::uint8_t {
  never,  // Or its callers must expect that anyway.
  unless_nonblocking,
  if_endless_or_marked,  // A read, which gives all only from an endless device or up to a socket's low-water
                         // mark.
};

Shortening shortening_of(const Syscall& call);

/// The kernel adds one to a thread's count of writes when this call returns.
bool is_counted_write(const Syscall& call);

/// Stands for an earlier call that the kernel resumed after a stop.
bool is_resumed_call(long number);

/// The call that was resumed, where `code`, the kNumberedCallSize bytes before the pc, sets its number.
std::optional<long> resumed_call_in(std::string_view code);

}  // namespace stackshot::arch
