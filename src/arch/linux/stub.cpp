#include "stackshot/arch/stub.hpp"

#include <cstddef>

namespace stackshot::arch {

// The stubs' code has these numbers.
static_assert(offsetof(StubStep, word) == 56 && offsetof(StubStep, sum) == 64 &&
              offsetof(StubStep, mask) == 72 && offsetof(StubStep, wanted) == 80 &&
              offsetof(StubStep, base) == 88 && offsetof(StubStep, if_zero) == 92 && sizeof(StubStep) == 96);
static_assert(offsetof(StubWork, home.gate) == 16 && offsetof(StubWork, total) == 32 &&
              offsetof(StubWork, result) == 36 && sizeof(StubWork) == 864);

std::optional<StubFrame> stub_frame_of(const Registers& registers, std::string_view stack) {
  if (value_at<std::uint64_t>(stack, offsetof(StubFrame, work.mark)) != StubWork::kMark) return std::nullopt;
  // An old frame stays on the stack until something overwrites it.
  const auto frame = value_at<StubFrame>(stack, 0);
  const bool is_in_use = frame && frame->work.sp == registers.sp() &&
                         (registers.pc() - frame->work.home.gate < gate_code().size() ||
                          registers.pc() - frame->work.home.code < stub_size());
  return is_in_use ? frame : std::nullopt;
}

// The runtime's `g` starts with the bounds of its stack and has its `m` at 48. An `m` starts with its first
// `g`, on whose stack C code runs too: Go's src/runtime/runtime2.go.
bool is_running_go(const KernelRegisters& registers, const ReadMemory& memory) {
  constexpr Address kThreadAt = 48;
  constexpr int kGoRegister = kHasLinkRegister ? 28 : 14;
  const auto word = [&](Address place) { return value_at<Address>(memory(place, 8), 0).value_or(0); };
  const Registers all = registers.all();
  const auto is_current = [&](Address g) {
    const auto stack = value_at<AddressRange>(memory(g, sizeof(AddressRange)), 0);
    if (!stack || !stack->contains(all.sp())) return false;
    const Address m = word(g + kThreadAt);
    return m != 0 && word(word(m) + kThreadAt) == m;
  };
  if (is_current(all.get(kGoRegister).value_or(0))) return true;
  // Before Go 1.17, x86-64 had it only in the thread's storage.
  const Address stored = word(registers.thread_pointer() - sizeof(Address));
  return is_current(stored) && word(word(stored + kThreadAt)) != stored;
}

}  // namespace stackshot::arch
