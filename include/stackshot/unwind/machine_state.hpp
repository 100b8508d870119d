#pragma once

#include <array>
#include <optional>
#include <vector>

#include "stackshot/arch/instruction.hpp"
#include "stackshot/capture/snapshot.hpp"

namespace stackshot {

/// Some unknown, which has a symbol, plus a constant.
struct Value {
  static constexpr std::uint64_t kZero = 0;     // So the value is a plain number.
  static constexpr std::uint64_t kNothing = 1;  // Not even the same unknown each time.

  std::uint64_t symbol = kNothing;
  Address offset = 0;
  Address loaded_from = 0;  // Where a number was first read from a snapshot.

  /// What a register held when the state was made.
  static Value initial(int number) { return {kNothing + 1 + static_cast<std::uint64_t>(number)}; }
  std::optional<Address> number() const { return symbol == kZero ? std::optional(offset) : std::nullopt; }
  bool operator==(const Value& other) const { return symbol == other.symbol && offset == other.offset; }
};

/// What can be told of registers and stack slots while code is followed without being run.
class MachineState {
 public:
  struct Slot {
    Value place;
    Value content;
  };

  /// Memory that the code does not write is the snapshot's, where there is one.
  explicit MachineState(const arch::Registers& known = {}, const Snapshot* snapshot = nullptr);

  const Value& operator[](int number) const { return registers_.at(static_cast<std::size_t>(number)); }
  const std::vector<Slot>& slots() const { return slots_; }

  /// Takes in an instruction, whose address tells the values that it makes from all others.
  void apply(const arch::Instruction& instruction, Address address);
  void forget(int number) { registers_.at(static_cast<std::size_t>(number)) = {}; }
  /// Keeps what is also true of another way to the same place. True where anything was lost.
  bool meet(const MachineState& other);

  /// After a return, the caller's registers, where at least its pc and stack pointer are numbers.
  std::optional<arch::Registers> caller() const;
  /// Where the return address is, if the snapshot does not reach that far.
  std::optional<Address> lacked_memory() const { return lacked_memory_; }

 private:
  std::optional<Value> load(const Value& place) const;
  void store(const Value& place, const Value& content);

  const Snapshot* snapshot_;
  std::array<Value, arch::kRegisterCount> registers_;
  std::vector<Slot> slots_;
  std::optional<Address> lacked_memory_;
};

}  // namespace stackshot
