// Each class of instruction has its registers in fixed places, so what it writes is known without knowing the
// instruction. That also holds for extensions that are newer than this file.

#include "stackshot/arch/instruction.hpp"

#include "encoding.hpp"
#include "stackshot/arch/address_use.hpp"

namespace stackshot::arch {
namespace {

using Kind = Move::Kind;

constexpr int kZero = 31;

void add(Instruction& instruction, Kind kind, int subject, int base, std::int64_t offset) {
  instruction.all_moves.at(instruction.move_count++) = {kind, static_cast<std::uint8_t>(subject),
                                                        static_cast<std::uint8_t>(base),
                                                        static_cast<std::int32_t>(offset)};
}

void spoil_or_sp(Instruction& instruction, int number) { instruction.spoiled |= bit_of(number); }

void spoil(Instruction& instruction, int number) {
  if (number < kZero) spoil_or_sp(instruction, number);
}

void reduce_immediate(Instruction& instruction, Encoding code) {
  const bool is_wide = code.bit(31);
  switch (code.bits(25, 23)) {
    case 2:  // add, sub
      if (code.bit(29)) return spoil(instruction, code.d());
      if (!is_wide) return spoil_or_sp(instruction, code.d());
      return add(instruction, Kind::copy, code.d(), code.n(),
                 (code.bit(30) ? -1 : 1) * (code.bits(21, 10) << (code.bit(22) ? 12 : 0)));
    case 3:  // addg, subg; or with bit 22 minimum and maximum
      return code.bit(22) ? spoil(instruction, code.d()) : spoil_or_sp(instruction, code.d());
    case 4:  // and, orr, eor, ands
      return code.bits(30, 29) == 3 ? spoil(instruction, code.d()) : spoil_or_sp(instruction, code.d());
    case 5:  // movn, movz, movk
      if (code.bits(30, 29) != 2 || code.bits(22, 21) != 0 || code.d() == kZero) break;
      instruction.clears_frame_pointer = code.d() == kFramePointer && code.bits(20, 5) == 0;
      return add(instruction, Kind::set, code.d(), code.d(), code.bits(20, 5));
    default:
      break;
  }
  spoil(instruction, code.d());
}

void reduce_registers(Instruction& instruction, Encoding code) {
  if (code.is(0xaa00'03e0, 0xffe0'ffe0) && code.d() != kZero) {  // mov
    instruction.clears_frame_pointer = code.d() == kFramePointer && code.m() == kZero;
    return add(instruction, code.m() == kZero ? Kind::set : Kind::copy, code.d(), code.m(), 0);
  }
  if (code.is(0x8b20'63ff, 0xbfe0'ffff) && code.m() != kZero)  // add or sub sp, sp, xm
    return add(instruction, code.bit(30) ? Kind::subtract : Kind::add, kStackPointer, code.m(), 0);
  if (code.is(0x0b20'0000, 0x3fe0'0000)) return spoil_or_sp(instruction, code.d());  // The same, extended.
  const bool sets_only_flags =
      code.bits(28, 21) == 0xd2 || (code.bits(29, 21) == 0x1d0 && code.bits(15, 10) != 0);
  const bool changes_signature = code.is(0xdac1'0000, 0xffff'0000);
  if (!sets_only_flags && !changes_signature) spoil(instruction, code.d());
}

void reduce_vector(Instruction& instruction, Encoding code) {
  const int operation = code.bits(18, 16);
  const bool converts = code.is(0x1e00'0000, 0x5f20'0000) || code.is(0x1e20'0000, 0x5f20'fc00);
  const bool takes_element = code.is(0x0e00'2c00, 0xbfe0'ec00);  // smov, umov
  if (takes_element || (converts && operation != 2 && operation != 3 && operation != 7))
    spoil(instruction, code.d());
}

void reduce_scalable(Instruction& instruction, Encoding code) {
  if (code.is(0x0420'5000, 0xffa0'f000)) return spoil_or_sp(instruction, code.d());  // addvl, addpl
  if (code.is(0x04a0'5000, 0xffa0'f000) ||                                           // rdvl
      code.is(0x0420'e000, 0xff20'e000) ||                                           // cnt, inc, dec
      code.is(0x2520'8000, 0xff38'c000) ||                                           // cntp
      code.is(0x2528'8800, 0xff38'f800) ||                                           // incp, decp
      code.is(0x0520'a000, 0xff2e'e000)) {                                           // last, clast
    spoil(instruction, code.d());
  }
}

/// A load or store of registers at a base plus a constant.
struct Access {
  enum class Indexing : std::uint8_t { none, before, after };

  int first = kZero;  // Stays so for a vector register.
  int second = kZero;
  bool is_load = false;
  bool is_whole = false;
  std::int64_t offset = 0;
  Indexing indexing = Indexing::none;

  static Indexing indexing_of(int field) {
    return field == 1 ? Indexing::after : field == 3 ? Indexing::before : Indexing::none;
  }
};

void add_access(Instruction& instruction, int base, const Access& access) {
  const std::int64_t start = access.indexing == Access::Indexing::after ? 0 : access.offset;
  const auto transfer = [&](int subject, std::int64_t offset) {
    if (subject == kZero) return;
    if (access.is_whole)
      return add(instruction, access.is_load ? Kind::load : Kind::store, subject, base, offset);
    if (access.is_load) spoil(instruction, subject);
  };
  // A pair may load over its own base.
  if (access.first != base) transfer(access.first, start);
  transfer(access.second, start + 8);
  if (access.first == base) transfer(access.first, start);
  if (access.indexing != Access::Indexing::none) add(instruction, Kind::copy, base, base, access.offset);
}

void reduce_pair(Instruction& instruction, Encoding code) {
  const int size = code.bits(31, 30);
  const bool is_vector = code.bit(26), is_load = code.bit(22);
  const bool stores_tag = size == 1 && !is_load;
  const int scale = is_vector ? 4 << size : stores_tag ? 16 : size >= 2 ? 8 : 4;
  add_access(instruction, code.n(),
             {is_vector ? kZero : code.d(), is_vector ? kZero : code.t2(), is_load, size >= 2,
              code.signed_bits(21, 15) * scale, Access::indexing_of(code.bits(24, 23))});
}

void reduce_single(Instruction& instruction, Encoding code) {
  const int size = code.bits(31, 30), operation = code.bits(23, 22);
  const bool is_prefetch = size == 3 && operation == 2;
  Access access{code.bit(26) || is_prefetch ? kZero : code.d(), kZero, operation != 0, size == 3};
  if (code.bit(24)) {
    access.offset = code.bits(21, 10) << size;
  } else if (!code.bit(21)) {
    access.offset = code.signed_bits(20, 12);
    access.indexing = Access::indexing_of(code.bits(11, 10));
  } else if (code.bits(11, 10) == 2) {  // At a register's offset.
    access.is_whole = false;
  } else {  // Atomic, or through a signed pointer.
    if (code.bits(11, 10) == 3) spoil_or_sp(instruction, code.n());
    return spoil(instruction, code.bit(26) ? kZero : code.d());
  }
  add_access(instruction, code.n(), access);
}

void reduce_structures(Instruction& instruction, Encoding code) {
  if (!code.bit(23)) return;
  // Assembly saves vector registers with these, so the step over whole registers counts.
  constexpr std::array kRegisters = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2, 0, 0, 0, 0, 0};
  if (code.bit(24) || code.m() != kZero) return spoil_or_sp(instruction, code.n());
  add(instruction, Kind::copy, code.n(), code.n(),
      kRegisters.at(static_cast<std::size_t>(code.bits(15, 12))) * (code.bit(30) ? 16 : 8));
}

void reduce_exclusive(Instruction& instruction, Encoding code) {
  spoil(instruction, code.m());
  if (code.is(0x0820'0000, 0xbfa0'0000)) spoil(instruction, code.m() + 1);  // casp
  if (!code.bit(22)) return;
  spoil(instruction, code.d());
  spoil(instruction, code.t2());
}

void reduce_memory(Instruction& instruction, Encoding code) {
  const bool is_vector = code.bit(26);
  switch (code.bits(29, 28)) {
    case 0:
      return is_vector ? reduce_structures(instruction, code) : reduce_exclusive(instruction, code);
    case 2:
      return reduce_pair(instruction, code);
    case 3:
      return reduce_single(instruction, code);
    default:
      break;
  }
  if (!code.bit(24))  // A literal.
    return spoil(instruction, is_vector || code.bits(31, 30) == 3 ? kZero : code.d());
  if (!code.bit(21) && code.bits(11, 10) == 1) {  // A step of memcpy or memset.
    for (const int number : {code.d(), code.n(), code.m()}) spoil(instruction, number);
  } else if (code.bit(21) && code.bit(10)) {  // Stores tags, and moves its base.
    spoil_or_sp(instruction, code.n());
  } else if (!is_vector && code.bits(23, 22) != 0) {
    spoil(instruction, code.d());
  }
}

void make_call(Instruction& instruction) {
  instruction.flow = Flow::call;
  instruction.spoiled = bit_of(kStackPointer) - 1;
  for (const int number : kPreservedRegisters) instruction.spoiled &= ~bit_of(number);
}

void reduce_indirect(Instruction& instruction, Encoding code) {
  constexpr int kOfStubs = 17;  // Every PLT jumps through x17, and no table of cases does.
  const int operation = code.bits(23, 21);
  if (operation == 1) return make_call(instruction);
  if (operation > 2) {
    instruction.flow = Flow::halt;
    return;
  }
  const bool is_return = operation == 2;
  instruction.flow = is_return || code.n() == kOfStubs ? Flow::leave : Flow::computed_jump;
  add(instruction, Kind::copy, kProgramCounter, is_return && code.n() != kZero ? code.n() : kReturnRegister,
      0);
}

void reduce_control(Instruction& instruction, Encoding code, Address address) {
  if (code.is_direct_transfer()) {
    instruction.flow = Flow::jump;
    instruction.target = code.target(address, 25, 0);
    if (code.bit(31)) make_call(instruction);
  } else if (code.is(0x3400'0000, 0x7c00'0000) || code.is(0x5400'0000, 0xff00'0000)) {  // cbz, tbz, b.cond
    instruction.flow = Flow::branch;
    instruction.target = code.target(address, code.is(0x3600'0000, 0x7e00'0000) ? 18 : 23, 5);
  } else if (code.is(0xd600'0000, 0xfe00'0000)) {
    reduce_indirect(instruction, code);
  } else if (code.is(kSupervisorCall)) {
    instruction.is_syscall = true;
    spoil(instruction, 0);
  } else if (code.is(0xd500'0000, 0xffc0'0000)) {  // Hints, which include those that sign x30, and mrs.
    instruction.is_padding = code.is(0xd503'201f);
    if (code.bit(21)) spoil(instruction, code.d());
  } else {
    instruction.flow = Flow::halt;
  }
}

}  // namespace

std::optional<Instruction> decode(std::string_view code, Address address) {
  const Encoding one = Encoding::at(code, 0);
  const int group = one.bits(28, 25);
  if (address % kInstructionSize != 0 || group == 1 || group == 3 || (group == 0 && !one.bit(31)))
    return std::nullopt;
  Instruction instruction;
  instruction.size = kInstructionSize;
  if (group == 2) reduce_scalable(instruction, one);
  if (group >> 1 == 4) reduce_immediate(instruction, one);
  if (group >> 1 == 5) reduce_control(instruction, one, address);
  if ((group & 5) == 4) reduce_memory(instruction, one);
  if ((group & 7) == 5) reduce_registers(instruction, one);
  if ((group & 7) == 7) reduce_vector(instruction, one);
  return instruction;
}

// That would take the fields of every instruction that reads a register, and not only of each class.
std::optional<AddressUse> address_use(std::string_view /*code*/) { return std::nullopt; }

Instruction entering_function() {
  Instruction instruction;
  add(instruction, Kind::copy, kReturnRegister, kProgramCounter, 0);
  instruction.spoiled = bit_of(kProgramCounter);
  return instruction;
}

Instruction leaving_function() {
  Instruction instruction;
  add(instruction, Kind::copy, kProgramCounter, kReturnRegister, 0);
  return instruction;
}

// A record may lie anywhere in its frame, so it does not give the caller's stack pointer.
Instruction leaving_frame_record() {
  Instruction instruction;
  add(instruction, Kind::load, kProgramCounter, kFramePointer, 8);
  add(instruction, Kind::load, kFramePointer, kFramePointer, 0);
  instruction.spoiled = bit_of(kStackPointer);
  return instruction;
}

bool is_same_but_for_addresses(std::string_view code, std::string_view other) {
  if (code.size() != other.size()) return false;
  for (Address at = 0; at < code.size(); at += kInstructionSize) {
    const Encoding one = Encoding::at(code, at);
    const std::uint32_t compared = one.is_direct_transfer()           ? 0xfc00'0000
                                   : one.is_page_address()            ? 0x9f00'001f
                                   : one.is(0x9280'0000, 0x9f80'0000) ? 0xffe0'001f  // A part of a constant.
                                                                      : UINT32_MAX;
    if (!Encoding::at(other, at).is(one.word & compared, compared)) return false;
  }
  return true;
}

}  // namespace stackshot::arch
