#include "stackshot/arch/stub.hpp"

#include <ucontext.h>

#include <cstddef>
#include <tuple>

#include "stackshot/arch/syscalls.hpp"

// r12 points to the step, rbx to the code after the gate, and r13 has the mark. It neither calls nor returns,
// so a shadow stack stays as it is. The last two instructions never run: an unwinder knows a signal's frame
// by them.
asm(R"(
  .pushsection .rodata
  .set .Lsaved, 48
  .set .Lwork, 240
stackshot_stub:
  syscall
  notrack jmp *%rbx
stackshot_stub_after_gate:
  mov %eax, .Lwork+36(%rsp)
  mov 56(%r12), %rcx
  mov (%rcx), %ecx
  test %ecx, %ecx
  jle 1f
  mov 88(%r12), %edx
  add %ecx, %edx
  mov 64(%r12), %rdi
  mov %edx, (%rdi)
1:
  shl $32, %rcx
  mov %eax, %edx
  or %rdx, %rcx
  and 72(%r12), %rcx
  cmp 80(%r12), %rcx
  jne 2f
  add $96, %r12
  mov (%r12), %rax
  mov 8(%r12), %rdi
  mov 16(%r12), %rsi
  mov 24(%r12), %rdx
  mov 32(%r12), %r10
  mov 40(%r12), %r8
  mov 48(%r12), %r9
  notrack jmp *.Lwork+16(%rsp)
2:
  test %eax, %eax
  cmovz 92(%r12), %eax
  mov .Lwork+32(%rsp), %ecx
  test %ecx, %ecx
  cmovnz %ecx, %eax
  cltq
  mov .Lsaved+8*0(%rsp), %r8
  mov .Lsaved+8*1(%rsp), %r9
  mov .Lsaved+8*2(%rsp), %r10
  mov .Lsaved+8*3(%rsp), %r11
  mov .Lsaved+8*4(%rsp), %r12
  mov .Lsaved+8*5(%rsp), %r13
  mov .Lsaved+8*8(%rsp), %rdi
  mov .Lsaved+8*9(%rsp), %rsi
  mov .Lsaved+8*11(%rsp), %rbx
  mov .Lsaved+8*12(%rsp), %rdx
  mov .Lsaved+8*16(%rsp), %rcx
  pushq .Lsaved+8*17(%rsp)
  popfq
  mov .Lsaved+8*15(%rsp), %rsp
  notrack jmp *%rcx
stackshot_stub_mark:
  movq $15, %rax
  syscall
stackshot_stub_end:
  .popsection
)");

// NOLINTBEGIN(modernize-avoid-c-arrays)
extern "C" __attribute__((visibility("hidden"))) const char stackshot_stub[], stackshot_stub_after_gate[],
    stackshot_stub_mark[], stackshot_stub_end[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace stackshot::arch {
namespace {

constexpr Address kSyscallSize = 2;

/// A return address comes first, and then a ucontext_t, with the registers in this order.
constexpr std::size_t kSavedAt = sizeof(Address) + offsetof(ucontext_t, uc_mcontext.gregs);
using Raw = user_regs_struct;
constexpr std::array kSaved = {&Raw::r8,  &Raw::r9,  &Raw::r10, &Raw::r11, &Raw::r12, &Raw::r13,
                               &Raw::r14, &Raw::r15, &Raw::rdi, &Raw::rsi, &Raw::rbp, &Raw::rbx,
                               &Raw::rdx, &Raw::rax, &Raw::rcx, &Raw::rsp, &Raw::rip, &Raw::eflags};
static_assert(kSavedAt == 48 && offsetof(StubFrame, work) == 240 && kSaved.size() == REG_EFL + 1);

Address offset_in_stub(const char* label) {
  return reinterpret_cast<Address>(label) - reinterpret_cast<Address>(stackshot_stub);
}

}  // namespace

std::string stub_code(Address /*place*/, Address /*way_back*/) { return {stackshot_stub, stub_size()}; }

std::size_t stub_size() { return offset_in_stub(stackshot_stub_end); }

std::string_view gate_code() { return {stackshot_stub, offset_in_stub(stackshot_stub_after_gate)}; }

std::string_view rules_at_entry() { return {"\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01", 14}; }

std::optional<std::size_t> stub_step_of(const KernelRegisters& registers) {
  const Raw& raw = registers.raw;
  if (raw.r13 != StubWork::kMark) return std::nullopt;
  return (raw.r12 - raw.rsp - offsetof(StubFrame, work.steps)) / sizeof(StubStep);
}

KernelRegisters after_stub(const StubFrame& frame, KernelRegisters registers, long result) {
  ByteReader saved(slice({frame.context.data(), frame.context.size()}, kSavedAt));
  for (const auto member : kSaved) registers.raw.*member = saved.read<Address>();
  registers.raw.orig_rax = static_cast<Address>(frame.work.call.number);
  registers.raw.rax = static_cast<Address>(result);
  return registers;
}

StubFrame stub_frame_for(const StubWork& work, const KernelRegisters& registers,
                         const EndingCall& /*ending*/) {
  StubFrame frame{.work = work};
  const auto put = [&](std::size_t at, Address value) { std::memcpy(&frame.context.at(at), &value, 8); };
  put(0, work.home.code + offset_in_stub(stackshot_stub_mark));
  for (std::size_t at = 0; at < kSaved.size(); ++at) put(kSavedAt + 8 * at, registers.raw.*kSaved[at]);
  return frame;
}

// The kernel itself goes back to the gate's call, or gives it EINTR if by then a handler is to run.
void enter_stub(const Tracee& tracee, KernelRegisters registers, const StubWork& work) {
  Raw& raw = registers.raw;
  const Syscall& call = work.steps[0].call;
  std::tie(raw.rdi, raw.rsi, raw.rdx, raw.r10, raw.r8, raw.r9) = std::tuple_cat(call.arguments);
  raw.orig_rax = static_cast<Address>(call.number);
  raw.rax = static_cast<Address>(kRestartUnlessHandled);
  raw.rip = raw.rcx = work.home.gate + kSyscallSize;
  raw.rsp = work.sp;
  raw.rbx = work.home.code + gate_code().size();
  raw.r12 = work.sp + offsetof(StubFrame, work.steps);
  raw.r13 = StubWork::kMark;
  write_registers(tracee.tid, registers);
}

}  // namespace stackshot::arch
