#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

Registers registers_in_syscall(const Syscall& call, Address pc, Address sp) {
  constexpr std::array kArgumentRegisters = {5, 4, 1, 10, 8, 9};  // rdi, rsi, rdx, r10, r8, r9
  Registers registers(pc, sp);
  for (std::size_t at = 0; at < call.arguments.size(); ++at)
    registers.set(kArgumentRegisters[at], call.arguments[at]);
  return registers;
}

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

std::optional<Syscall> KernelRegisters::syscall() const {
  const auto number = static_cast<long>(raw.orig_rax);
  if (number < 0) return std::nullopt;
  return Syscall{number, {raw.rdi, raw.rsi, raw.rdx, raw.r10, raw.r8, raw.r9}};
}

long KernelRegisters::syscall_result() const { return static_cast<long>(raw.rax); }

void KernelRegisters::set_syscall_result(long result) { raw.rax = static_cast<Address>(result); }

}  // namespace stackshot::arch
