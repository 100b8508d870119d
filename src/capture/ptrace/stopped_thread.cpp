#include "stackshot/capture/ptrace/stopped_thread.hpp"

#include <fmt/format.h>
#include <sys/ptrace.h>

#include "stackshot/arch/stop.hpp"
#include "stackshot/arch/syscalls.hpp"
#include "stackshot/process/live/procfs.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

std::string task_file(const LiveProcess& process, pid_t tid, const char* name) {
  return process.read(fmt::format("task/{}/{}", tid, name)).value_or("");
}

bool has_handler_to_run(std::string_view status, const WaitStatus& stop) {
  const auto signals = [&](std::string_view name) {
    return parse_integer<std::uint64_t>(field(status, name), 16).value_or(0);
  };
  const std::uint64_t pending = (signals("SigPnd") | signals("ShdPnd")) & ~signals("SigBlk");
  const std::uint64_t arriving =
      stop.kind == WaitStatus::Kind::signal_stop ? std::uint64_t{1} << (stop.signal - 1) : 0;
  return ((pending | arriving) & signals("SigCgt")) != 0;
}

arch::Tracee tracee_of(const LiveProcess& process, const WaitStatus& stop) {
  return {
      .tid = stop.tid,
      .memory =
          [&](Address address, std::size_t size) {
            std::string bytes(size, '\0');
            return read_memory(stop.tid, address, bytes) == std::ssize(bytes) ? bytes : std::string();
          },
      .call =
          [&] { return parse_activity(task_file(process, stop.tid, "syscall")).value_or(Activity()).call; },
      .descriptor =
          [&](int number) {
            return process.link(fmt::format("task/{}/fd/{}", stop.tid, number)).value_or("");
          },
      .room_for_descriptors = [&] { return number_field(task_file(process, stop.tid, "status"), "FDSize"); },
      .has_handler_to_run = [&] { return has_handler_to_run(task_file(process, stop.tid, "status"), stop); }};
}

}  // namespace

std::optional<Snapshot> StoppedThread::read(const LiveProcess& process, Mender& mender) {
  const auto kernel = arch::read_registers(stop_.tid);
  if (!kernel || kernel->all().sp() == 0) return std::nullopt;
  const arch::Tracee tracee = tracee_of(process, stop_);
  auto ending = arch::ending_call(*kernel, tracee.memory);
  const bool stopped = stop_.kind == WaitStatus::Kind::group_stop;
  Snapshot snapshot{.registers = kernel->all(),
                    .waiting = stopped || (ending && arch::is_broken_wait(ending->result)),
                    .stopped = stopped,
                    .in_page_fault = !ending && !stopped && kernel->is_retrying_instruction(),
                    .thread_pointer = kernel->thread_pointer()};
  if (!ending) return snapshot;
  arch::recover_argument(tracee, *kernel, *ending);
  snapshot.call = ending->call;
  snapshot.registers.set(arch::kProgramCounter, ending->pc);
  if (!stopped) mending_ = mender.mend(process, tracee, *kernel, *ending);
  // What a real signal did is not ours to count.
  if (mending_ == Mender::Outcome::disturbed && stop_.kind != WaitStatus::Kind::interrupted)
    mending_ = Mender::Outcome::unharmed;
  return snapshot;
}

std::string StoppedThread::vector_registers() const { return arch::read_vector_registers(stop_.tid); }

bool StoppedThread::release() {
  const long signal = stop_.kind == WaitStatus::Kind::signal_stop ? stop_.signal : 0;
  return std::exchange(is_held_, false) && ::ptrace(PTRACE_DETACH, stop_.tid, 0, signal) == 0;
}

}  // namespace stackshot
