#include "stackshot/arch/syscalls.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <map>

namespace stackshot::arch {
namespace {

// Newer than some systems' headers.
constexpr long kIoUringEnter = 426;
constexpr long kFutexWaitv = 449;
constexpr int kIoUringHasTimeout = 1 << 3;  // IORING_ENTER_EXT_ARG

// Newer architectures have only the successors of these.
#ifdef SYS_poll
constexpr long kPoll = SYS_poll, kSelect = SYS_select, kPause = SYS_pause, kEpollWait = SYS_epoll_wait;
#else
constexpr long kPoll = -2, kSelect = -3, kPause = -4, kEpollWait = -5;
#endif

bool is_one_of(const Syscall& call, std::initializer_list<long> numbers) {
  return std::ranges::find(numbers, call.number) != numbers.end();
}

bool has_flag(const Syscall& call, std::size_t argument, int flags) {
  return (call.arguments.at(argument) & static_cast<unsigned>(flags)) != 0;
}

Shortening shortening_of_receive(const Syscall& call, std::size_t flags) {
  if (has_flag(call, flags, MSG_DONTWAIT)) return Shortening::never;
  return has_flag(call, flags, MSG_WAITALL) ? Shortening::unless_nonblocking
                                            : Shortening::if_endless_or_marked;
}

Shortening shortening_unless(bool is_expected) {
  return is_expected ? Shortening::never : Shortening::unless_nonblocking;
}

}  // namespace

std::string syscall_name(long number) {
  static const std::map<long, const char*> names = {
#include "syscall_names.inc"
  };
  const auto name = names.find(number);
  return name != names.end() ? name->second : "syscall " + std::to_string(number);
}

bool is_broken_wait(long result) {
  constexpr long kFirstRestart = -512, kLastRestart = -516;
  return result == -EINTR || (result <= kFirstRestart && result >= kLastRestart);
}

bool stop_is_invisible(const Syscall& call) {
  return is_one_of(call,
                   {SYS_futex, kFutexWaitv, SYS_nanosleep, SYS_clock_nanosleep, kPoll, SYS_ppoll, kSelect,
                    SYS_pselect6, kPause, SYS_rt_sigsuspend, SYS_wait4, SYS_waitid, SYS_restart_syscall});
}

// Those on descriptors fail with EINTR only on a socket with a timeout. Without one the kernel itself makes
// them again, connect too.
bool restarts_safely(const Syscall& call) {
  return restart_loses_progress(call) ||
         is_one_of(call, {kEpollWait, SYS_epoll_pwait, kEpollPwait2, SYS_rt_sigtimedwait, SYS_semop,
                          SYS_semtimedop, SYS_io_getevents, kIoUringEnter});
}

bool kernel_restarts_timeout(const Syscall& call) { return call.number == SYS_io_pgetevents; }

bool restart_loses_progress(const Syscall& call) {
  switch (call.number) {
    case kEpollWait:
    case SYS_epoll_pwait:
      return static_cast<int>(call.arguments[3]) > 0;
    case kEpollPwait2:
    case SYS_semtimedop:
      return call.arguments[3] != 0;
    case SYS_rt_sigtimedwait:
      return call.arguments[2] != 0;
    case SYS_io_getevents:
    case SYS_io_pgetevents:
      return call.arguments[4] != 0;
    case kIoUringEnter:
      return has_flag(call, 3, kIoUringHasTimeout);
    default:
      return is_one_of(
          call, {SYS_accept, SYS_accept4, SYS_connect, SYS_read, SYS_readv, SYS_preadv2, SYS_recvfrom,
                 SYS_recvmsg, SYS_recvmmsg, SYS_write, SYS_writev, SYS_pwritev2, SYS_sendto, SYS_sendmsg,
                 SYS_sendmmsg, SYS_sendfile, SYS_splice, SYS_fallocate});
  }
}

Shortening shortening_of(const Syscall& call) {
  switch (call.number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
      return Shortening::if_endless_or_marked;
    case SYS_recvfrom:
      return shortening_of_receive(call, 3);
    case SYS_recvmsg:
      return shortening_of_receive(call, 2);
    case SYS_recvmmsg:
      return shortening_unless(has_flag(call, 3, MSG_DONTWAIT | MSG_WAITFORONE));
    case SYS_sendto:
    case SYS_sendmmsg:
      return shortening_unless(has_flag(call, 3, MSG_DONTWAIT));
    case SYS_sendmsg:
      return shortening_unless(has_flag(call, 2, MSG_DONTWAIT));
    default:
      return shortening_unless(
          !is_one_of(call, {SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev, SYS_pwritev2, SYS_sendfile,
                            SYS_copy_file_range, SYS_getrandom, SYS_io_getevents, SYS_io_pgetevents}));
  }
}

bool is_counted_write(const Syscall& call) { return is_one_of(call, {SYS_write, SYS_writev}); }

bool is_resumed_call(long number) { return number == SYS_restart_syscall; }

}  // namespace stackshot::arch
