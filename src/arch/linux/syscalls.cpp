#include "stackshot/arch/syscalls.hpp"

#include <sys/syscall.h>

#include <cerrno>
#include <map>

namespace stackshot::arch {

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

bool is_counted_write(const Syscall& call) { return call.number == SYS_write || call.number == SYS_writev; }

bool is_resumed_call(long number) { return number == SYS_restart_syscall; }

}  // namespace stackshot::arch
