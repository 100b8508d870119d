#include "stackshot/arch/perf_registers.hpp"

#include <asm/perf_regs.h>

#include <array>
#include <string>
#include <utility>

#include "stackshot/arch/instruction.hpp"

namespace stackshot::arch {
namespace {

constexpr int kRax = 0;
constexpr int kRcx = 2;
constexpr std::string_view kSyscallBytes = "\x0f\x05";

/// perf's number and DWARF's, in the order of perf's.
constexpr std::array<std::pair<int, int>, kRegisterCount> kPerfRegisters = {
    {{PERF_REG_X86_AX, kRax},
     {PERF_REG_X86_BX, 3},
     {PERF_REG_X86_CX, kRcx},
     {PERF_REG_X86_DX, 1},
     {PERF_REG_X86_SI, 4},
     {PERF_REG_X86_DI, 5},
     {PERF_REG_X86_BP, kFramePointer},
     {PERF_REG_X86_SP, kStackPointer},
     {PERF_REG_X86_IP, kProgramCounter},
     {PERF_REG_X86_R8, 8},
     {PERF_REG_X86_R9, 9},
     {PERF_REG_X86_R10, 10},
     {PERF_REG_X86_R11, 11},
     {PERF_REG_X86_R12, 12},
     {PERF_REG_X86_R13, 13},
     {PERF_REG_X86_R14, 14},
     {PERF_REG_X86_R15, 15}}};

/// Whether `code` runs straight to its end and leaves rax alone.
bool keeps_rax(std::string_view code) {
  while (!code.empty()) {
    const auto instruction = decode(code, 0);
    if (!instruction || instruction->flow != Flow::next || (instruction->spoiled >> kRax & 1) != 0)
      return false;
    for (const Move& move : instruction->moves()) {
      if (move.subject == kRax && move.kind != Move::Kind::store) return false;
    }
    code.remove_prefix(instruction->size);
  }
  return true;
}

/// The kernel has overwritten rax, and gives perf no copy. Nearly all code sets it just before the call.
std::optional<long> number_set_in(std::string_view code) {
  for (std::size_t at = code.size(); at-- > 0;) {
    const std::string_view rest = code.substr(at);
    const bool has_prefix = at > 0 && (code[at - 1] == '\x41' || code[at - 1] == '\x45');  // For r8d.
    if (has_prefix) continue;
    if (rest.starts_with("\x31\xc0") && keeps_rax(rest.substr(2))) return 0;  // xor eax, eax
    const bool is_small_move = rest.starts_with('\xb8') && value_at<std::uint16_t>(rest, 3) == 0;
    if (is_small_move && keeps_rax(rest.substr(5)))
      return value_at<std::uint16_t>(rest, 1);  // mov eax, NUMBER
  }
  return std::nullopt;
}

}  // namespace

std::uint64_t perf_register_mask() {
  std::uint64_t mask = 0;
  for (const auto& [bit, number] : kPerfRegisters) mask |= std::uint64_t{1} << bit;
  return mask;
}

// Before Linux 5.10, a tick inside the kernel gives -1 for the registers that a callee saves.
Registers registers_from_perf(std::string_view words, bool in_kernel) {
  Registers registers;
  ByteReader reader(words);
  for (const auto& [bit, number] : kPerfRegisters) {
    const auto value = reader.read<Address>();
    const bool is_callee_saved = bit == PERF_REG_X86_BX || bit == PERF_REG_X86_BP || bit >= PERF_REG_X86_R12;
    if (!in_kernel || !is_callee_saved || value != ~Address{0}) registers.set(number, value);
  }
  return registers;
}

std::optional<Syscall> syscall_ending(std::string_view code, const Registers& registers) {
  if (!code.ends_with(kSyscallBytes)) return std::nullopt;
  const auto number = number_set_in(code.substr(0, code.size() - kSyscallBytes.size()));
  if (!number) return std::nullopt;
  Syscall call{*number};
  for (std::size_t at = 0; const int argument : {5, 4, 1, 10, 8, 9})  // rdi, rsi, rdx, r10, r8, r9
    call.arguments.at(at++) = registers.get(argument).value_or(0);
  return call;
}

bool pushes_for_call(std::string_view code, long constant) {
  constexpr long kMostCallNumbers = 1024;
  if (constant < 0 || constant >= kMostCallNumbers || code.size() < kDirectCallSize ||
      code[code.size() - kDirectCallSize] != '\xe8')
    return false;
  const auto byte = [&](int shift) { return static_cast<char>(constant >> shift); };
  const std::string push =
      constant < 128 ? std::string{'\x6a', byte(0)} : std::string{'\x68', byte(0), byte(8), 0, 0};
  return code.find(push) != std::string_view::npos;
}

// The instruction leaves its return address in rcx: Intel SDM volume 2, "SYSCALL".
bool entered_by_syscall(std::string_view code, const Registers& registers) {
  return code.ends_with(kSyscallBytes) && registers.get(kRcx) == registers.pc();
}

std::optional<Registers> registers_at_entry(Address function, Address slot) {
  return Registers(function, slot);
}

std::optional<Address> slot_of_call(std::string_view code, Address end) {
  constexpr std::size_t kSize = 6;  // call [rip + DISTANCE]
  if (code.size() < kSize || !code.substr(code.size() - kSize).starts_with("\xff\x15")) return std::nullopt;
  return end + static_cast<Address>(std::int64_t{value_at<std::int32_t>(code, code.size() - 4).value_or(0)});
}

}  // namespace stackshot::arch
