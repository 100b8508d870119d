#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

Registers KernelRegisters::all() const {
  Registers registers;
  int number = 0;
  for (const Address value : {raw.rax, raw.rdx, raw.rcx, raw.rbx, raw.rsi, raw.rdi, raw.rbp, raw.rsp, raw.r8,
                              raw.r9, raw.r10, raw.r11, raw.r12, raw.r13, raw.r14, raw.r15, raw.rip}) {
    registers.set(number++, value);
  }
  return registers;
}

Address KernelRegisters::thread_pointer() const { return raw.fs_base; }

// A fault saves the flags with RF set: Intel SDM volume 3, "Instruction-Breakpoint Exception Condition".
bool KernelRegisters::is_retrying_instruction() const { return (raw.eflags >> 16 & 1) != 0; }

}  // namespace stackshot::arch
