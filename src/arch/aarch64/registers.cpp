#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

Registers KernelRegisters::all() const {
  Registers registers(raw.pc, raw.sp);
  for (int number = 0; const Address value : raw.regs) registers.set(number++, value);
  return registers;
}

Address KernelRegisters::thread_pointer() const { return thread_register; }

// The processor's state does not show a fault.
bool KernelRegisters::is_retrying_instruction() const { return false; }

}  // namespace stackshot::arch
