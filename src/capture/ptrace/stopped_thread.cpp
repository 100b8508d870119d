#include "stackshot/capture/ptrace/stopped_thread.hpp"

#include <sys/ptrace.h>
#include <sys/uio.h>

#include <cerrno>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/arch/vector_registers.hpp"
#include "stackshot/process/live/calls.hpp"

namespace stackshot {
namespace {

template <typename Layout>
bool transfer_registers(__ptrace_request request, pid_t tid, int set, Layout& registers) {
  iovec place{&registers, sizeof registers};
  return ::ptrace(request, tid, set, &place) == 0 && place.iov_len == sizeof registers;
}

}  // namespace

std::optional<Snapshot> StoppedThread::read(const LiveProcess& process) {
  arch::KernelRegisters kernel;
  if (!transfer_registers(PTRACE_GETREGSET, stop_.tid, NT_PRSTATUS, kernel.raw) || kernel.all().sp() == 0)
    return std::nullopt;
  const auto call = kernel.syscall();
  const long result = kernel.syscall_result();
  const bool stopped = stop_.kind == WaitStatus::Kind::group_stop;
  Snapshot snapshot{.registers = kernel.all(),
                    .call = call,
                    .waiting = stopped || (call && arch::is_broken_wait(result)),
                    .stopped = stopped,
                    .in_page_fault = !call && !stopped && kernel.is_retrying_instruction(),
                    .thread_pointer = kernel.thread_pointer()};
  if (!call || stopped) return snapshot;

  if (result == -EINTR && arch::restarts_safely(*call)) {
    // The kernel now makes the call again, unless a real signal has a handler to run.
    kernel.set_syscall_result(arch::kRestartUnlessHandled);
    transfer_registers(PTRACE_SETREGSET, stop_.tid, NT_PRSTATUS, kernel.raw);
    snapshot.care = Snapshot::Care::restarted;
  } else if (snapshot.waiting && result != -EINTR) {
    if (arch::kernel_restarts_timeout(*call)) snapshot.care = Snapshot::Care::restarted;
  } else if (stop_.kind == WaitStatus::Kind::interrupted &&
             (result == -EINTR || CallInspector(process, stop_.tid, *call).was_cut_short(result))) {
    snapshot.care = Snapshot::Care::disturbed;
  }
  return snapshot;
}

std::string StoppedThread::vector_registers() const {
  arch::KernelVectorRegisters kernel;
  return transfer_registers(PTRACE_GETREGSET, stop_.tid, NT_PRFPREG, kernel.raw) ? std::string(kernel.bytes())
                                                                                 : "";
}

bool StoppedThread::release() {
  const long signal = stop_.kind == WaitStatus::Kind::signal_stop ? stop_.signal : 0;
  return std::exchange(is_held_, false) && ::ptrace(PTRACE_DETACH, stop_.tid, 0, signal) == 0;
}

}  // namespace stackshot
