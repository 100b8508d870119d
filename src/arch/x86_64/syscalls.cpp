#include "stackshot/arch/syscalls.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <map>

namespace stackshot::arch {
namespace {

// Newer than some systems' headers.
constexpr long kIoUringEnter = 426;
constexpr long kEpollPwait2 = 441;
constexpr long kFutexWaitv = 449;

bool is_one_of(const Syscall& call, std::initializer_list<long> numbers) {
  return std::ranges::find(numbers, call.number) != numbers.end();
}

std::uint64_t size_asked_of(const Syscall& call) {
  if (call.number == SYS_getrandom) return call.arguments[1];
  if (call.number == SYS_sendfile) return call.arguments[3];
  if (call.number == SYS_copy_file_range) return call.arguments[4];
  return call.arguments[2];
}

}  // namespace

std::string syscall_name(long number) {
  static const std::map<long, const char*> names = {
#include "syscall_names.inc"
  };
  const auto name = names.find(number);
  return name != names.end() ? name->second : "syscall " + std::to_string(number);
}

bool stop_is_invisible(const Syscall& call) {
  return is_one_of(
      call, {SYS_futex, kFutexWaitv, SYS_nanosleep, SYS_clock_nanosleep, SYS_poll, SYS_ppoll, SYS_select,
             SYS_pselect6, SYS_pause, SYS_rt_sigsuspend, SYS_wait4, SYS_waitid, SYS_restart_syscall});
}

bool restarts_safely(const Syscall& call) {
  return is_one_of(
      call, {SYS_epoll_wait,   SYS_epoll_pwait, kEpollPwait2, SYS_rt_sigtimedwait, SYS_semop,  SYS_semtimedop,
             SYS_io_getevents, kIoUringEnter,   SYS_accept,   SYS_accept4,         SYS_read,   SYS_readv,
             SYS_recvfrom,     SYS_recvmsg,     SYS_recvmmsg, SYS_write,           SYS_writev, SYS_sendto,
             SYS_sendmsg,      SYS_sendmmsg,    SYS_sendfile, SYS_splice});
}

bool moves_all_bytes(const Syscall& call) {
  if (call.number == SYS_recvfrom) return (call.arguments[3] & MSG_WAITALL) != 0;
  if (call.number == SYS_recvmsg) return (call.arguments[2] & MSG_WAITALL) != 0;
  if (call.number == SYS_sendto) return (call.arguments[3] & MSG_DONTWAIT) == 0;
  return is_one_of(call,
                   {SYS_write, SYS_writev, SYS_sendmsg, SYS_sendfile, SYS_copy_file_range, SYS_getrandom});
}

bool returned_short(const Syscall& call, long result) {
  // The vector calls keep their sizes in memory, not in a register.
  if (result <= 0 || !moves_all_bytes(call) || is_one_of(call, {SYS_writev, SYS_sendmsg, SYS_recvmsg}))
    return false;
  return static_cast<std::uint64_t>(result) < size_asked_of(call);
}

bool is_counted_write(const Syscall& call) { return is_one_of(call, {SYS_write, SYS_writev}); }

bool is_resumed_call(long number) { return number == SYS_restart_syscall; }

std::optional<long> resumed_call_in(std::string_view code) {
  // mov eax, NUMBER; syscall
  if (!code.starts_with('\xb8') || !slice(code, 5).starts_with("\x0f\x05")) return std::nullopt;
  return value_at<std::int32_t>(code, 1);
}

}  // namespace stackshot::arch
