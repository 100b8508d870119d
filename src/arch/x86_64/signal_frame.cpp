#include "stackshot/arch/signal_frame.hpp"

#include <ucontext.h>

#include <cstddef>

namespace stackshot::arch {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kSigreturn = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv;  // mov rax, 15; syscall
constexpr Address kUserCodeSegment = 0x33;

std::optional<Address> saved_register(std::string_view context, int slot) {
  return value_at<Address>(context, offsetof(ucontext_t, uc_mcontext.gregs) + static_cast<Address>(slot) * 8);
}

}  // namespace

bool is_signal_trampoline(std::string_view code) {
  return code.starts_with(kSigreturn) || slice(code, kTrampolineReach).starts_with(kSigreturn);
}

std::optional<Registers> interrupted_registers(std::string_view stack) {
  if ((saved_register(stack, REG_CSGSFS).value_or(0) & 0xffff) != kUserCodeSegment) return std::nullopt;
  Registers registers;
  int number = 0;
  for (const int slot : {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                         REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP}) {
    registers.set(number++, saved_register(stack, slot));
  }
  return registers;
}

std::optional<Address> stack_left_for_handler(std::string_view stack, Address start) {
  // The kernel aligns the context, and notes the alternate stack's bounds in it.
  constexpr std::size_t kSegmentAt = offsetof(ucontext_t, uc_mcontext.gregs) + REG_CSGSFS * sizeof(greg_t);
  for (Address offset = (16 - start % 16) % 16; offset + kSignalContextSize <= stack.size(); offset += 16) {
    // This runs while the thread is paused, so nearly every turn is one load and one comparison.
    if (stack[offset + kSegmentAt] != kUserCodeSegment || stack[offset + kSegmentAt + 1] != 0) continue;
    const std::string_view context = stack.substr(offset);
    // Any data may look like the rest, but only a context points at the vector state just above itself.
    const Address vectors = *value_at<Address>(context, offsetof(ucontext_t, uc_mcontext.fpregs));
    if (vectors % 64 != 0 || vectors - (start + offset) > sizeof(ucontext_t)) continue;
    const auto bounds = *value_at<stack_t>(context, offsetof(ucontext_t, uc_stack));
    const auto base = reinterpret_cast<Address>(bounds.ss_sp);
    const AddressRange alternate{base, base + bounds.ss_size};
    const Address sp = *saved_register(context, REG_RSP);
    if (alternate.contains(start) && alternate.contains(start + offset) && !alternate.contains(sp)) return sp;
  }
  return std::nullopt;
}

}  // namespace stackshot::arch
