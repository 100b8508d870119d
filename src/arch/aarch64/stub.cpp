#include "stackshot/arch/stub.hpp"

#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <cstddef>

#include "encoding.hpp"
#include "resume.hpp"

// x9 points to the step, x16 to the code after the gate, and x15 has the mark. It leaves the flags alone, and
// neither calls nor returns. A system call keeps every register but x0, so none is free to hold the way back:
// each place that calls has a stub of its own, which ends in a direct branch. The last two instructions never
// run: an unwinder knows a signal's frame by them.
asm(R"(
  .pushsection .rodata
  .balign 4
  .set .Lsaved, 312
  .set .Lwork, 608
stackshot_stub:
  hint 36  // bti j
  svc 0
  br x16
stackshot_stub_after_gate:
  hint 36
  str w0, [sp, .Lwork+36]
  ldp x10, x11, [x9, 56]
  ldr w10, [x10]
  tbnz w10, 31, 1f
  cbz w10, 1f
  ldr w12, [x9, 88]
  add w12, w12, w10
  str w12, [x11]
1:
  mov w11, w0
  orr x10, x11, x10, lsl 32
  ldp x11, x12, [x9, 72]
  and x10, x10, x11
  eor x10, x10, x12
  cbnz x10, 2f
  ldr x8, [x9, 96]!
  ldp x0, x1, [x9, 8]
  ldp x2, x3, [x9, 24]
  ldp x4, x5, [x9, 40]
  ldr x10, [sp, .Lwork+16]
  br x10
2:
  cbnz w0, 3f
  ldr w0, [x9, 92]
3:
  ldr w10, [sp, .Lwork+32]
  cbz w10, 4f
  mov w0, w10
4:
  sxtw x0, w0
  ldp x1, x2, [sp, .Lsaved+8*1]
  ldp x3, x4, [sp, .Lsaved+8*3]
  ldr x5, [sp, .Lsaved+8*5]
  ldp x8, x9, [sp, .Lsaved+8*8]
  ldp x10, x11, [sp, .Lsaved+8*10]
  ldr x12, [sp, .Lsaved+8*12]
  ldp x15, x16, [sp, .Lsaved+8*15]
  ldr x30, [sp, .Lsaved+8*30]
  add sp, sp, .Lwork+864
  b .
stackshot_stub_mark:
  mov x8, 139
  svc 0
stackshot_stub_end:
  .popsection
)");

// NOLINTBEGIN(modernize-avoid-c-arrays)
extern "C" __attribute__((visibility("hidden"))) const char stackshot_stub[], stackshot_stub_after_gate[],
    stackshot_stub_mark[], stackshot_stub_end[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace stackshot::arch {
namespace {

constexpr int kStepRegister = 9, kMarkRegister = 15, kAfterGateRegister = 16;

constexpr std::size_t kSavedAt = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
static_assert(kSavedAt == 312 && offsetof(StubFrame, work) == 608 && sizeof(StubFrame) % 16 == 0);

Address offset_in_stub(const char* label) {
  return reinterpret_cast<Address>(label) - reinterpret_cast<Address>(stackshot_stub);
}

}  // namespace

std::string stub_code(Address place, Address way_back) {
  std::string code(stackshot_stub, stub_size());
  const Address at = offset_in_stub(stackshot_stub_mark) - kInstructionSize;
  const Encoding branch{Encoding::at(code, at).word |
                        static_cast<std::uint32_t>((way_back - place - at) / kInstructionSize % (1 << 26))};
  std::memcpy(&code[at], &branch.word, sizeof branch.word);
  return branch.target(place + at, 25, 0) == way_back ? code : std::string();
}

std::size_t stub_size() { return offset_in_stub(stackshot_stub_end); }

std::string_view gate_code() { return {stackshot_stub, offset_in_stub(stackshot_stub_after_gate)}; }

std::string_view rules_at_entry() { return {"\x01zR\0\x04\x78\x1e\x01\x1b\x0c\x1f\0", 12}; }

std::optional<std::size_t> stub_step_of(const KernelRegisters& registers) {
  const user_regs_struct& raw = registers.raw;
  if (raw.regs[kMarkRegister] != StubWork::kMark) return std::nullopt;
  return (raw.regs[kStepRegister] - raw.sp - offsetof(StubFrame, work.steps)) / sizeof(StubStep);
}

KernelRegisters after_stub(const StubFrame& frame, KernelRegisters registers, long result) {
  std::memcpy(&registers.raw, &frame.context[kSavedAt], sizeof registers.raw);
  registers.raw.regs[0] = static_cast<Address>(result);
  return registers;
}

StubFrame stub_frame_for(const StubWork& work, const KernelRegisters& registers, const EndingCall& ending) {
  StubFrame frame{.work = work};
  user_regs_struct saved = registers.raw;
  saved.pc = ending.pc;
  saved.regs[0] = StubWork::kMark;  // Or a later stop could take this for what a handler has left behind.
  std::memcpy(&frame.context[kSavedAt], &saved, sizeof saved);
  return frame;
}

void enter_stub(const Tracee& tracee, KernelRegisters registers, const StubWork& work) {
  user_regs_struct& raw = registers.raw;
  const Syscall& call = work.steps[0].call;
  std::ranges::copy(call.arguments, raw.regs);
  raw.regs[kSyscallNumber] = static_cast<Address>(call.number);
  raw.regs[kStepRegister] = work.sp + offsetof(StubFrame, work.steps);
  raw.regs[kMarkRegister] = StubWork::kMark;
  raw.regs[kAfterGateRegister] = work.home.code + gate_code().size();
  raw.regs[kReturnRegister] = work.home.code + offset_in_stub(stackshot_stub_mark);
  raw.sp = work.sp;
  raw.pc = work.home.gate + kInstructionSize;
  resume_at_call(tracee, registers);
}

}  // namespace stackshot::arch
