#include "stackshot/arch/stop.hpp"

#include <cstddef>

#include "../linux/register_sets.hpp"
#include "stackshot/arch/syscalls.hpp"

namespace stackshot::arch {

std::optional<EndingCall> ending_call(const KernelRegisters& registers, const ReadMemory& /*memory*/) {
  const user_regs_struct& raw = registers.raw;
  const auto number = static_cast<long>(raw.orig_rax);
  if (number < 0) return std::nullopt;
  // The instruction leaves its return address in rcx. Once the kernel has moved the thread away from there,
  // to a handler or to make the call again, rax is no result.
  const long result = raw.rip == raw.rcx ? static_cast<long>(raw.rax) : 0;
  return EndingCall{{number, {raw.rdi, raw.rsi, raw.rdx, raw.r10, raw.r8, raw.r9}}, result, raw.rip};
}

std::string_view vector_registers_in(std::string_view floating_point) {
  return slice(floating_point, offsetof(user_fpregs_struct, xmm_space),
               sizeof(user_fpregs_struct::xmm_space));
}

std::optional<KernelRegisters> read_registers(pid_t tid) {
  KernelRegisters registers;
  if (!transfer_registers(PTRACE_GETREGSET, tid, NT_PRSTATUS, registers.raw)) return std::nullopt;
  return registers;
}

std::string read_vector_registers(pid_t tid) {
  std::array<char, sizeof(user_fpregs_struct)> bytes{};
  if (!transfer_registers(PTRACE_GETREGSET, tid, NT_PRFPREG, bytes)) return {};
  return std::string(vector_registers_in({bytes.data(), bytes.size()}));
}

// The result has a register of its own.
void recover_argument(const Tracee& /*tracee*/, const KernelRegisters& /*registers*/,
                      EndingCall& /*ending*/) {}

// The kernel looks at the result only after the stop, and then knows whether a handler runs.
void restart_call(const Tracee& tracee, KernelRegisters registers, const EndingCall& /*ending*/) {
  registers.raw.rax = static_cast<Address>(kRestartUnlessHandled);
  write_registers(tracee.tid, registers);
}

}  // namespace stackshot::arch
