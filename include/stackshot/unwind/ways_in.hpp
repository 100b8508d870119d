#pragma once

#include <map>
#include <vector>

#include "stackshot/unwind/ways_out.hpp"

namespace stackshot {

/// What holds at each instruction of a function on every way there from its entry, in terms of its caller's
/// registers. This serves where no way out does: in code that never returns, or that returns by a register
/// whose value is unknown.
class WaysIn {
 public:
  /// `function` is empty where only its start is known.
  WaysIn(const MachineCode& code, WaysOut& ways_out, AddressRange function);

  AddressRange function() const { return function_; }
  /// Before the instruction that holds an address. Null where no way leads there.
  const MachineState* state_at(Address address) const;

 private:
  struct Node {
    arch::Instruction instruction;
    MachineState state;
  };

  void spread(const MachineCode& code, WaysOut& ways_out, Address start, const MachineState& state);
  std::optional<MachineState> state_of_body() const;

  AddressRange function_;
  std::map<Address, Node> nodes_;
  bool is_too_large_ = false;
};

/// Given such a state, a frame's registers with those added that are a known distance from a known one.
arch::Registers with_implied_registers(const MachineState& state, arch::Registers registers);
/// And its caller's registers.
std::optional<arch::Registers> caller_of(const MachineState& state, const arch::Registers& registers,
                                         const Snapshot& snapshot);

/// Places before an address that look like the start of a function, the nearest first.
std::vector<Address> likely_entries(const MachineCode& code, Address address);

}  // namespace stackshot
