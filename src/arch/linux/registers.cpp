#include "stackshot/arch/registers.hpp"

#include "register_sets.hpp"
#include "stackshot/arch/stop.hpp"

namespace stackshot::arch {

Registers registers_in_syscall(const Syscall& call, Address pc, Address sp) {
  Registers registers(pc, sp);
  for (std::size_t at = 0; at < call.arguments.size(); ++at)
    registers.set(kSyscallArguments[at], call.arguments[at]);
  return registers;
}

void write_registers(pid_t tid, KernelRegisters registers) {
  transfer_registers(PTRACE_SETREGSET, tid, NT_PRSTATUS, registers.raw);
}

}  // namespace stackshot::arch
