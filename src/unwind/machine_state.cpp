#include "stackshot/unwind/machine_state.hpp"

#include <algorithm>
#include <bit>

namespace stackshot {
namespace {

using arch::Move;

/// Registers are saved first, so in a long function only scratch values go unrecorded.
constexpr std::size_t kMostSlots = 32;

Value made_at(Address address, int number) {
  constexpr std::uint64_t kSymbolsPerAddress = 64;
  constexpr std::uint64_t kMade = std::uint64_t{1} << 63;
  return {kMade | (address * kSymbolsPerAddress + static_cast<std::uint64_t>(number))};
}

/// A pointer that a loop moves is not followed round that loop, so only what may save a register counts.
bool may_save_register(const Move& move) {
  return move.base == arch::kStackPointer || move.subject == arch::kStackPointer ||
         std::ranges::count(arch::kPreservedRegisters, move.subject) > 0;
}

}  // namespace

MachineState::MachineState(const arch::Registers& known, const Snapshot* snapshot) : snapshot_(snapshot) {
  for (int number = 0; Value & value : registers_) {
    const auto given = known.get(number);
    value = given ? Value{Value::kZero, *given} : Value::initial(number);
    ++number;
  }
}

void MachineState::apply(const arch::Instruction& instruction, Address address) {
  for (const Move& move : instruction.moves()) {
    const Value& base = registers_[move.base];
    const Value place =
        base.symbol == Value::kNothing
            ? Value()
            : Value{base.symbol, base.offset + static_cast<Address>(std::int64_t{move.offset}),
                    move.offset == 0 ? base.loaded_from : 0};
    Value& subject = registers_[move.subject];
    switch (move.kind) {
      case Move::Kind::copy:
        subject = place;
        break;
      case Move::Kind::load:
        subject = load(place).value_or(made_at(address, move.subject));
        if (move.subject == arch::kReturnRegister && !subject.number()) lacked_memory_ = place.number();
        break;
      case Move::Kind::store:
        if (may_save_register(move)) store(place, subject);
        break;
      case Move::Kind::set:
        subject = {Value::kZero, static_cast<Address>(move.offset)};
        break;
      case Move::Kind::add:
      case Move::Kind::subtract:
        subject = base.number() && subject.symbol != Value::kNothing
                      ? Value{subject.symbol,
                              subject.offset + (move.kind == Move::Kind::add ? base.offset : -base.offset)}
                      : made_at(address, move.subject);
        break;
    }
  }
  for (arch::RegisterSet rest = instruction.spoiled; rest != 0; rest &= rest - 1) {
    const int number = std::countr_zero(rest);
    registers_.at(static_cast<std::size_t>(number)) = made_at(address, number);
  }
  if (instruction.flow != arch::Flow::call) return;
  // What lies below the stack pointer is the called function's to overwrite.
  const Value& sp = registers_[arch::kStackPointer];
  std::erase_if(slots_, [&](const Slot& slot) {
    return slot.place.symbol == sp.symbol && static_cast<std::int64_t>(slot.place.offset - sp.offset) < 0;
  });
}

std::optional<Value> MachineState::load(const Value& place) const {
  if (const auto slot = std::ranges::find(slots_, place, &Slot::place); slot != slots_.end())
    return slot->content;
  if (snapshot_ == nullptr || !place.number()) return std::nullopt;
  const auto word = value_at<Address>(snapshot_->from(place.offset), 0);
  return word ? std::optional(Value{Value::kZero, *word, place.offset}) : std::nullopt;
}

void MachineState::store(const Value& place, const Value& content) {
  if (place.symbol == Value::kNothing) return;
  if (const auto slot = std::ranges::find(slots_, place, &Slot::place); slot != slots_.end()) {
    slot->content = content;
  } else if (snapshot_ != nullptr || slots_.size() < kMostSlots) {
    slots_.push_back({place, content});
  }
}

bool MachineState::meet(const MachineState& other) {
  bool has_lost =
      std::erase_if(slots_, [&](const Slot& slot) { return other.load(slot.place) != slot.content; }) > 0;
  for (std::size_t number = 0; number < registers_.size(); ++number) {
    Value& value = registers_[number];
    if (value.symbol == Value::kNothing || value == other.registers_[number]) continue;
    value = {};
    has_lost = true;
  }
  return has_lost;
}

std::optional<arch::Registers> MachineState::caller() const {
  const Value& pc = registers_[arch::kProgramCounter];
  // A function that also pops its arguments ends above the place where the call left the stack.
  const auto sp = arch::kPushedByCall > 0 && pc.loaded_from != 0 ? pc.loaded_from + arch::kPushedByCall
                                                                 : registers_[arch::kStackPointer].number();
  if (!pc.number() || !sp) return std::nullopt;
  arch::Registers registers(arch::without_signature(pc.offset), *sp);
  for (const int number : arch::kPreservedRegisters) registers.set(number, (*this)[number].number());
  return registers;
}

}  // namespace stackshot
