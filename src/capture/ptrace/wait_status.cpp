#include "stackshot/capture/ptrace/wait_status.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>

namespace stackshot {

std::optional<WaitStatus> wait_for(pid_t id, int flags) {
  using Kind = WaitStatus::Kind;
  siginfo_t info{};
  errno = 0;
  if (::waitid(id == 0 ? P_ALL : P_PID, static_cast<id_t>(id), &info, flags) != 0 || info.si_pid == 0)
    return {};
  const int signal = info.si_status & 0xff;
  if (info.si_code == CLD_EXITED) return WaitStatus{info.si_pid, Kind::ended, 0, info.si_status};
  if (info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED) {
    return WaitStatus{info.si_pid, Kind::ended, signal, 128 + signal, info.si_code == CLD_DUMPED};
  }
  if (info.si_code == CLD_TRAPPED && info.si_status >> 8 != PTRACE_EVENT_STOP) {
    return WaitStatus{info.si_pid, Kind::signal_stop, signal};
  }
  return WaitStatus{info.si_pid, signal == SIGTRAP ? Kind::interrupted : Kind::group_stop};
}

}  // namespace stackshot
