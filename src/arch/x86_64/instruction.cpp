#include "stackshot/arch/instruction.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>

#include "stackshot/arch/address_use.hpp"

namespace stackshot::arch {
namespace {

using Kind = Move::Kind;
using Operand = ZydisDecodedOperand;

constexpr int kSlot = 8;
constexpr int kResult = 0;  // rax

const ZydisDecoder& decoder() {
  static const ZydisDecoder made = [] {
    ZydisDecoder one;
    ZydisDecoderInit(&one, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return one;
  }();
  return made;
}

/// For a whole general register. System V psABI for x86-64, "DWARF Register Number Mapping".
std::optional<int> number_of(ZydisRegister name) {
  constexpr std::array kNumbers = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
  if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15) return std::nullopt;
  return kNumbers[static_cast<std::size_t>(name - ZYDIS_REGISTER_RAX)];
}

std::optional<int> register_in(const Operand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand.reg.value) : std::nullopt;
}

/// For memory at a register plus a constant.
std::optional<int> base_of(const Operand& operand) {
  const bool is_plain = operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
                        operand.mem.index == ZYDIS_REGISTER_NONE &&
                        operand.mem.segment != ZYDIS_REGISTER_FS && operand.mem.segment != ZYDIS_REGISTER_GS;
  return is_plain ? number_of(operand.mem.base) : std::nullopt;
}

void add(Instruction& instruction, Kind kind, int subject, int base, std::int64_t offset) {
  instruction.all_moves.at(instruction.move_count++) = {kind, static_cast<std::uint8_t>(subject),
                                                        static_cast<std::uint8_t>(base),
                                                        static_cast<std::int32_t>(offset)};
}

void add_push(Instruction& instruction, std::optional<int> subject) {
  if (subject) add(instruction, Kind::store, *subject, kStackPointer, -kSlot);
  add(instruction, Kind::copy, kStackPointer, kStackPointer, -kSlot);
}

void add_pop(Instruction& instruction, std::optional<int> subject) {
  if (subject) add(instruction, Kind::load, *subject, kStackPointer, 0);
  if (subject != kStackPointer) add(instruction, Kind::copy, kStackPointer, kStackPointer, kSlot);
}

/// False for an instruction that is more than moves of whole registers.
bool add_moves(Instruction& instruction, const ZydisDecodedInstruction& decoded, const Operand& first,
               const Operand& second) {
  if (decoded.operand_width != 64) return false;
  const auto subject = register_in(first);
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
      add_push(instruction, decoded.mnemonic == ZYDIS_MNEMONIC_PUSH ? subject : std::nullopt);
      break;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
      add_pop(instruction, decoded.mnemonic == ZYDIS_MNEMONIC_POP ? subject : std::nullopt);
      break;
    case ZYDIS_MNEMONIC_LEAVE:
      add(instruction, Kind::copy, kStackPointer, kFramePointer, 0);
      add_pop(instruction, kFramePointer);
      break;
    case ZYDIS_MNEMONIC_MOV:
      if (subject && register_in(second)) add(instruction, Kind::copy, *subject, *register_in(second), 0);
      if (subject && base_of(second))
        add(instruction, Kind::load, *subject, *base_of(second), second.mem.disp.value);
      if (base_of(first) && register_in(second))
        add(instruction, Kind::store, *register_in(second), *base_of(first), first.mem.disp.value);
      break;
    case ZYDIS_MNEMONIC_LEA:
      if (subject && base_of(second))
        add(instruction, Kind::copy, *subject, *base_of(second), second.mem.disp.value);
      break;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
      if (subject && second.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && second.imm.value.s != INT32_MIN) {
        add(instruction, Kind::copy, *subject, *subject,
            decoded.mnemonic == ZYDIS_MNEMONIC_ADD ? second.imm.value.s : -second.imm.value.s);
      }
      break;
    default:
      break;
  }
  return instruction.move_count > 0;
}

std::uint32_t written_by(std::span<const Operand> operands) {
  std::uint32_t written = 0;
  for (const Operand& operand : operands) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER ||
        (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0)
      continue;
    if (const auto number =
            number_of(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value)))
      written |= 1U << *number;
  }
  return written;
}

constexpr std::uint32_t spoiled_by_call() {
  std::uint32_t kept = 1U << kStackPointer;
  for (const int number : kPreservedRegisters) kept |= 1U << number;
  return ((1U << kProgramCounter) - 1) & ~kept;
}

Flow flow_of(const ZydisDecodedInstruction& decoded, const Operand& first) {
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_RET:
      return decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? Flow::halt : Flow::leave;
    case ZYDIS_MNEMONIC_CALL:
      return Flow::call;
    case ZYDIS_MNEMONIC_JMP:
      if (first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return Flow::jump;
      // One fixed pointer, as in a PLT stub, is no table of cases.
      return first.type == ZYDIS_OPERAND_TYPE_MEMORY && first.mem.base == ZYDIS_REGISTER_RIP
                 ? Flow::leave
                 : Flow::computed_jump;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
      return Flow::halt;
    default:
      return decoded.raw.imm[0].is_relative != 0 ? Flow::branch : Flow::next;
  }
}

bool clears_frame_pointer(const ZydisDecodedInstruction& decoded, const Operand& first,
                          const Operand& second) {
  return decoded.mnemonic == ZYDIS_MNEMONIC_XOR && first.type == ZYDIS_OPERAND_TYPE_REGISTER &&
         second.type == ZYDIS_OPERAND_TYPE_REGISTER && first.reg.value == second.reg.value &&
         (first.reg.value == ZYDIS_REGISTER_EBP || first.reg.value == ZYDIS_REGISTER_RBP);
}

}  // namespace

std::optional<Instruction> decode(std::string_view code, Address address) {
  // Two zeros are an instruction that no compiler writes, and a sure sign of data.
  if (code.empty() || value_at<std::uint16_t>(code, 0) == 0) return std::nullopt;
  ZydisDecodedInstruction decoded;
  std::array<Operand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder(), code.data(), code.size(), &decoded, operands.data())))
    return std::nullopt;

  Instruction instruction;
  instruction.size = decoded.length;
  instruction.flow = flow_of(decoded, operands[0]);
  instruction.is_padding = decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_INT3;
  instruction.is_syscall = decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
  instruction.clears_frame_pointer = clears_frame_pointer(decoded, operands[0], operands[1]);
  if (decoded.raw.imm[0].is_relative != 0)
    instruction.target = address + decoded.length + decoded.raw.imm[0].value.u;

  if (instruction.flow == Flow::call) {
    instruction.spoiled = spoiled_by_call();
  } else if (instruction.flow == Flow::leave || instruction.flow == Flow::computed_jump) {
    add_pop(instruction, kProgramCounter);
  } else if (!add_moves(instruction, decoded, operands[0], operands[1])) {
    instruction.spoiled =
        written_by({operands.data(), decoded.operand_count}) | (instruction.is_syscall ? 1U << kResult : 0U);
  }
  return instruction;
}

std::optional<AddressUse> address_use(std::string_view code) {
  ZydisDecodedInstruction decoded;
  std::array<Operand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder(), code.data(), code.size(), &decoded, operands.data())))
    return std::nullopt;
  AddressUse use;
  const auto add_value = [&](ZydisRegister name) {
    if (const auto number = number_of(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name)))
      use.values |= bit_of(*number);
  };
  if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP) return use;
  for (const Operand& operand : std::span(operands.data(), decoded.operand_count_visible)) {
    const bool reads = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && reads) add_value(operand.reg.value);
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
    add_value(operand.mem.index);
    use.base = number_of(operand.mem.base).value_or(-1);
    use.offset = static_cast<std::int32_t>(operand.mem.disp.value);
    use.size = operand.mem.type == ZYDIS_MEMOP_TYPE_MEM && base_of(operand) ? operand.size / 8U : 0;
    use.reads = reads;
    use.writes = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  }
  return use;
}

Instruction entering_function() {
  Instruction instruction;
  add_push(instruction, kProgramCounter);
  instruction.spoiled = 1U << kProgramCounter;
  return instruction;
}

Instruction leaving_function() {
  Instruction instruction;
  add_pop(instruction, kProgramCounter);
  return instruction;
}

Instruction leaving_frame_record() {
  Instruction instruction;
  add(instruction, Kind::copy, kStackPointer, kFramePointer, 2 * kSlot);
  add(instruction, Kind::load, kProgramCounter, kFramePointer, kSlot);
  add(instruction, Kind::load, kFramePointer, kFramePointer, 0);
  for (const int number : kPreservedRegisters)
    instruction.spoiled |= number == kFramePointer ? 0U : 1U << number;
  return instruction;
}

bool is_same_but_for_addresses(std::string_view code, std::string_view other) {
  if (code.size() != other.size()) return false;
  for (ZydisDecodedInstruction decoded; code != other;) {
    // A last instruction that is cut short proves nothing either way.
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder(), nullptr, code.data(), code.size(), &decoded)))
      return code.size() < kLongestInstruction;
    const auto& constant = decoded.raw.imm[0];
    const bool holds_address = constant.size == 64 || (constant.size == 32 && constant.is_relative != 0);
    const std::size_t compared = holds_address ? constant.offset : decoded.length;
    if (code.substr(0, compared) != other.substr(0, compared)) return false;
    code.remove_prefix(decoded.length);
    other.remove_prefix(decoded.length);
  }
  return true;
}

}  // namespace stackshot::arch
