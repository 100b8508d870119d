#pragma once

#include <unordered_map>
#include <unordered_set>

#include "stackshot/unwind/machine_code.hpp"
#include "stackshot/unwind/machine_state.hpp"

namespace stackshot {

/// Ways from places in one module's code to a return. Every way out of a function restores the same
/// registers, so any one will do, whichever the thread will take. Ways are kept, and a later search ends
/// where it meets one, so a function is searched about once.
class WaysOut {
 public:
  struct Exit {
    Address address = 0;
    arch::Instruction instruction;
  };

  /// Takes a state from an address up to the instruction that leaves the function, where a way leads to one.
  std::optional<Exit> follow(const MachineCode& code, Address address, MachineState& state);

  /// True only where that is certain.
  bool never_returns(const MachineCode& code, Address address) { return never_returns(code, address, 0); }

 private:
  struct Hop {
    arch::Instruction instruction;
    std::optional<Address> next;  // Not set for the last.
    int doubt = 0;                // Of the whole way from here.
  };
  class Search;

  /// `depth` counts the calls that have been looked into on the way to this code.
  bool find_way(const MachineCode& code, Address address, int depth);
  bool never_returns(const MachineCode& code, Address address, int depth);

  std::unordered_map<Address, Hop> hops_;
  std::unordered_set<Address> dead_ends_;
  std::unordered_set<Address> given_up_;
  std::unordered_map<Address, bool> stub_never_returns_;
};

}  // namespace stackshot
