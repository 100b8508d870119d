#include "stackshot/arch/perf_registers.hpp"

#include "encoding.hpp"

namespace stackshot::arch {

// perf numbers the registers as DWARF does.
std::uint64_t perf_register_mask() { return bit_of(kRegisterCount) - 1; }

Registers registers_from_perf(std::string_view words, bool /*in_kernel*/) {
  Registers registers;
  ByteReader reader(words);
  for (int number = 0; number < kRegisterCount; ++number) registers.set(number, reader.read<Address>());
  return registers;
}

// x0 holds the first argument until the call has ended.
std::optional<Syscall> syscall_ending(std::string_view code, const Registers& registers) {
  const auto number = registers.get(kSyscallNumber);
  if (!number || !entered_by_syscall(code, registers)) return std::nullopt;
  Syscall call{static_cast<int>(*number)};
  for (std::size_t at = 0; const int argument : kSyscallArguments)
    call.arguments.at(at++) = registers.get(argument).value_or(0);
  return call;
}

// Eight arguments have registers.
bool pushes_for_call(std::string_view /*code*/, long /*constant*/) { return false; }

bool entered_by_syscall(std::string_view code, const Registers& /*registers*/) {
  return Encoding::at(code, code.size() - kInstructionSize).is(kSupervisorCall);
}

std::optional<Registers> registers_at_entry(Address /*function*/, Address /*slot*/) { return std::nullopt; }

// A call takes its target from a register.
std::optional<Address> slot_of_call(std::string_view /*code*/, Address /*end*/) { return std::nullopt; }

}  // namespace stackshot::arch
