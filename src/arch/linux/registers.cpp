#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

Registers registers_in_syscall(const Syscall& call, Address pc, Address sp) {
  Registers registers(pc, sp);
  for (std::size_t at = 0; at < call.arguments.size(); ++at)
    registers.set(kSyscallArguments[at], call.arguments[at]);
  return registers;
}

}  // namespace stackshot::arch
