#include "stackshot/capture/ptrace/wait_status.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>

namespace stackshot {
namespace {

using Kind = WaitStatus::Kind;

/// ptrace(2), "PTRACE_EVENT stops" and "Group-stop".
WaitStatus tracee_stop(pid_t tid, int signal, bool is_event) {
  if (!is_event) return {tid, Kind::signal_stop, signal};
  return {tid, signal == SIGTRAP ? Kind::interrupted : Kind::group_stop};
}

}  // namespace

std::optional<WaitStatus> wait_for(pid_t id, int flags) {
  siginfo_t info{};
  errno = 0;
  if (::waitid(id == 0 ? P_ALL : P_PID, static_cast<id_t>(id), &info, flags) != 0 || info.si_pid == 0)
    return {};
  const int signal = info.si_status & 0xff;
  if (info.si_code == CLD_EXITED) return WaitStatus{info.si_pid, Kind::ended, 0, info.si_status};
  if (info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED) {
    return WaitStatus{info.si_pid, Kind::ended, signal, 128 + signal, info.si_code == CLD_DUMPED};
  }
  return tracee_stop(info.si_pid, signal,
                     info.si_code != CLD_TRAPPED || info.si_status >> 8 == PTRACE_EVENT_STOP);
}

bool waitid_takes_threads() {
  static const bool takes =
      wait_for(0, WSTOPPED | WNOWAIT | WNOHANG | __WALL | __WNOTHREAD) || errno == 0 || errno == ECHILD;
  return takes;
}

std::optional<WaitStatus> stop_of(pid_t tracee) {
  siginfo_t info{};
  if (::ptrace(PTRACE_GETSIGINFO, tracee, 0, &info) != 0) return std::nullopt;
  return tracee_stop(tracee, info.si_signo, info.si_code >> 8 == PTRACE_EVENT_STOP);
}

}  // namespace stackshot
