#include "stackshot/arch/code.hpp"

#include <sys/syscall.h>

#include <bit>

#include "encoding.hpp"
#include "stackshot/arch/instruction.hpp"
#include "stackshot/arch/syscalls.hpp"

namespace stackshot::arch {

std::optional<Call> call_ending_at(std::string_view code, Address end) {
  const auto last = decode(slice(code, code.size() - kInstructionSize), end - kInstructionSize);
  return last && last->flow == Flow::call ? std::optional(Call{last->target}) : std::nullopt;
}

void for_each_transfer(std::string_view code, Address start,
                       const std::function<void(const Transfer&)>& visit) {
  for (Address at = -start % kInstructionSize; at < code.size(); at += kInstructionSize) {
    const Encoding one = Encoding::at(code, at);
    if (one.is_direct_transfer())
      visit({start + at + kInstructionSize, one.target(start + at, 25, 0), one.bit(31)});
  }
}

// An address is built in steps: its page, perhaps an anchor in that page, and the offset of a load.
std::vector<Address> addresses_in(std::string_view code, Address start) {
  std::vector<Address> addresses;
  std::array<std::optional<Address>, kRegisterCount> held;
  const auto in = [&](int number) -> auto& { return held.at(static_cast<std::size_t>(number)); };
  for (Address at = 0; const auto instruction = decode(slice(code, at), start + at); at += kInstructionSize) {
    for (const Move& move : instruction->moves()) {
      auto place = in(move.base);
      if (place) *place += static_cast<Address>(std::int64_t{move.offset});
      if (place && (move.kind == Move::Kind::load || move.kind == Move::Kind::store))
        addresses.push_back(*place);
      if (move.kind != Move::Kind::store)
        in(move.subject) = move.kind == Move::Kind::copy ? place : std::nullopt;
    }
    for (RegisterSet rest = instruction->spoiled; rest != 0; rest &= rest - 1)
      in(std::countr_zero(rest)).reset();
    if (const Encoding one = Encoding::at(code, at); one.is_page_address())
      in(one.d()) = one.page(start + at);
  }
  return addresses;
}

std::optional<CloneSide> side_of_clone(std::string_view code, const Registers& registers) {
  constexpr Address kClone3 = 435;  // Newer than some systems' headers.
  const Address number = registers.get(kSyscallNumber).value_or(0);
  if (number != SYS_clone && number != kClone3) return std::nullopt;
  for (Address at = 0; at < kCloneReach; at += kInstructionSize) {
    // svc 0; cmp x0, 0; b.eq child
    if (Encoding::at(code, at).is(kSupervisorCall) && Encoding::at(code, at + 4).is(0xf100'001f) &&
        Encoding::at(code, at + 8).is(0x5400'0000, 0xff00'001f)) {
      // fork leaves the child on a copy of the same stack.
      return registers.get(0) == 0 && registers.get(1) != 0 ? CloneSide::child : CloneSide::parent;
    }
  }
  return std::nullopt;
}

std::optional<Address> find_jump_to_handler(std::string_view code) {
  for (Address at = 0; at < code.size(); at += kInstructionSize) {
    const Encoding one = Encoding::at(code, at), next = Encoding::at(code, at + kInstructionSize);
    // add sp, sp, x4; ret, perhaps after a check of x30's signature. From gcc 14, add sp, sp, x5; br x6.
    if (one.is(0x8b24'63ff) && (next.is(kReturn) || next.is(0xd503'23bf, 0xffff'ffbf))) return at;
    if (one.is(0x8b25'63ff) && next.is(0xd61f'00c0)) return at;
  }
  return std::nullopt;
}

bool is_between_contexts(std::string_view code) {
  for (Address at = 0; at < code.size(); at += kInstructionSize) {
    // swapcontext puts a label of its own in x30, and setcontext loads the new context's.
    const bool has_label = Encoding::at(code, at).is(0xa90b'f81f) &&  // stp xzr, x30, [x0, 184]; adr x30
                           Encoding::at(code, at + kInstructionSize).is(0x1000'001e, 0x9f00'001f);
    const bool has_loaded = Encoding::at(code, at).is(0xa959'f41c) &&  // ldp x28, x29, [x0, 408]; ldr x30
                            Encoding::at(code, at + kInstructionSize).is(0xf940'd41e);
    if (has_label || has_loaded) return true;
  }
  return false;
}

// "System V ABI for the Arm 64-bit Architecture", "Procedure Linkage Table". Only the lazy binder's stub
// pushes.
std::optional<Address> pushed_in_plt(std::string_view section, Address offset) {
  constexpr Address kBinderSize = 32;
  for (Address at = 0; at < offset && offset < kBinderSize; at += kInstructionSize) {
    if (Encoding::at(section, at).is(0xa9bf'7bf0)) return 16;  // stp x16, x30, [sp, -16]!
  }
  return 0;
}

std::optional<Address> plt_slot(std::string_view section, Address start, Address address) {
  // A stub has a landing pad or none, adrp x16, ldr x17, up to two more instructions, and br x17.
  Address at = address - address % kInstructionSize - start;
  if (Encoding::at(section, at).is(0xd503'245f)) at += kInstructionSize;
  for (int back = 0; back < 5 && at < section.size(); ++back, at -= kInstructionSize) {
    const Encoding page = Encoding::at(section, at), load = Encoding::at(section, at + kInstructionSize);
    if (page.is_page_address() && load.is_word_load()) return page.page(start + at) + load.word_offset();
  }
  return std::nullopt;
}

// "ELF for the Arm 64-bit Architecture", "Static Data relocations".
std::optional<RelocationForm> relocation_form(std::uint32_t type) {
  switch (type) {
    case R_AARCH64_ABS64:
      return RelocationForm{8, false};
    case R_AARCH64_ABS32:
      return RelocationForm{4, false};
    case R_AARCH64_PREL64:
      return RelocationForm{8, true};
    case R_AARCH64_PREL32:
      return RelocationForm{4, true};
    default:
      return std::nullopt;
  }
}

std::optional<long> resumed_call_in(std::string_view code) {
  Address at = kNumberedCallSize - kInstructionSize;
  if (!Encoding::at(code, at).is(kSupervisorCall)) return std::nullopt;
  // The compiler sets the number anywhere among the arguments.
  while (at > 0) {
    at -= kInstructionSize;
    const auto instruction = decode(slice(code, at), 0);
    if (!instruction || !instruction->goes_on() || (instruction->spoiled & bit_of(kSyscallNumber)) != 0)
      break;
    for (const Move& move : instruction->moves()) {
      if (move.subject == kSyscallNumber)
        return move.kind == Move::Kind::set ? std::optional<long>(move.offset) : std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace stackshot::arch
