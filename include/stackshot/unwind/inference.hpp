#pragma once

// Steps that no unwind table gives, worked out from machine code. The walk keeps one only if it lands after a
// call and leads on to the thread's entry.

#include <functional>
#include <optional>
#include <unordered_map>

#include "stackshot/modules/symbol_table.hpp"
#include "stackshot/unwind/ways_in.hpp"

namespace stackshot {

struct FrameInModule {
  MachineCode code;
  Address address;  // In the module's numbering; inside the call for a caller.
  arch::Registers registers;
  bool is_call;
  const Snapshot& snapshot;
};

struct Guess {
  std::optional<arch::Registers> caller;
  std::optional<Address> lacked_memory;
};

/// What has been worked out about one module's code.
class Inference {
 public:
  /// Whether a supposed caller's pc follows a call.
  using IsReturnAddress = std::function<bool(const arch::Registers& caller)>;

  /// `only_entry` is for a module that is one function.
  explicit Inference(std::optional<Address> only_entry = {}) : only_entry_(only_entry) {}

  Guess find_caller(const FrameInModule& frame, const IsReturnAddress& is_return_address);

  /// The frame's registers, with those that its function's code implies, such as its frame pointer.
  arch::Registers recover_registers(const FrameInModule& frame, AddressRange function);

  /// Whether the frame is the code that a program or a thread starts in.
  bool is_entry(const FrameInModule& frame);
  /// Whether a return address that follows no call is one that a fiber library plants under a new stack.
  /// `function` is what the unwind table has around it.
  bool is_fiber_exit(const MachineCode& code, Address address, std::optional<AddressRange> function);

 private:
  Guess by_way_out(const FrameInModule& frame, const IsReturnAddress& holds);
  std::optional<arch::Registers> by_way_in(const FrameInModule& frame, const IsReturnAddress& holds);
  std::optional<MachineState> state_in(const MachineCode& code, AddressRange function, Address address);
  const std::vector<MachineState>& states_at(const FrameInModule& frame);

  std::optional<Address> only_entry_;
  WaysOut ways_out_;
  std::optional<WaysIn> last_function_;
  std::optional<SymbolTable> symbols_;
  /// By address: one for each entry that is known or likely, and leads there.
  std::unordered_map<Address, std::vector<MachineState>> states_;
  std::unordered_map<Address, bool> is_entry_;
};

}  // namespace stackshot
