#include "stackshot/arch/signal_frame.hpp"

#include <ucontext.h>

#include <csignal>
#include <cstddef>

#include "encoding.hpp"

namespace stackshot::arch {
namespace {

// The frame has a siginfo_t and then the context. Records follow its registers, the floating-point one first.
constexpr Address kContextAt = sizeof(siginfo_t);
constexpr Address kRegistersAt = kContextAt + offsetof(ucontext_t, uc_mcontext.regs);
constexpr Address kFirstRecordAt = kContextAt + offsetof(ucontext_t, uc_mcontext.__reserved);
constexpr std::uint64_t kFirstRecordHead = 0x0000'0210'4650'8001;  // Its size, and FPSIMD_MAGIC.
static_assert(kFirstRecordAt + sizeof kFirstRecordHead == kSignalContextSize);

bool is_sigreturn(std::string_view code) {
  return Encoding::at(code, 0).is(0xd280'1168) && Encoding::at(code, 4).is(kSupervisorCall);  // mov x8, 139
}

}  // namespace

bool is_signal_trampoline(std::string_view code) {
  return is_sigreturn(code) || is_sigreturn(slice(code, kTrampolineReach));
}

std::optional<Registers> interrupted_registers(std::string_view stack) {
  if (value_at<std::uint64_t>(stack, kFirstRecordAt) != kFirstRecordHead) return std::nullopt;
  return KernelRegisters{*value_at<user_regs_struct>(stack, kRegistersAt)}.all();
}

std::optional<Address> stack_left_for_handler(std::string_view stack, Address start) {
  // The kernel aligns the frame, and notes the alternate stack's bounds in it.
  for (Address offset = -start % 16; offset + kSignalContextSize <= stack.size(); offset += 16) {
    if (value_at<std::uint64_t>(stack, offset + kFirstRecordAt) != kFirstRecordHead) continue;
    const auto bounds = *value_at<stack_t>(stack, offset + kContextAt + offsetof(ucontext_t, uc_stack));
    const auto base = reinterpret_cast<Address>(bounds.ss_sp);
    const AddressRange alternate{base, base + bounds.ss_size};
    const Address sp = value_at<user_regs_struct>(stack, offset + kRegistersAt)->sp;
    if (alternate.contains(start) && alternate.contains(start + offset) && !alternate.contains(sp)) return sp;
  }
  return std::nullopt;
}

}  // namespace stackshot::arch
