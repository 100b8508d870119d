#pragma once

#include <memory>

#include "stackshot/values/code_facts.hpp"
#include "stackshot/values/moment.hpp"

namespace stackshot::values {

/// Where an object is: in memory, or else in bytes from registers and constants, not all of which are known.
struct Place {
  std::optional<Address> address;
  std::vector<std::optional<char>> bytes;
  std::shared_ptr<const Place> pointee;  // For a pointer that was optimized away while its target was not.

  static Place of(std::string_view known) { return {.bytes = {known.begin(), known.end()}}; }
  Place at(std::uint64_t offset) const;
};

/// One frame of one snapshot. Whatever it cannot be sure of is unknown.
class Activation {
 public:
  struct State {
    const arch::Registers* registers = nullptr;
    std::optional<Address> frame_address;
    Address bias = 0;
    /// Those of the nearest frame inside this one that has all of them, or its own.
    const arch::Registers* inner_registers = nullptr;
    bool has_vector_registers = false;  // That frame is the innermost.
    bool is_call = false;
  };

  /// All outlive this object. `caller` is null unless it made the call that this frame returns to.
  Activation(Moment& moment, const CodeFacts& code, const State& state, Activation* caller)
      : moment_(moment), code_(code), state_(state), caller_(caller) {}

  Moment& moment() { return moment_; }
  const CodeFacts& code() const { return code_; }
  const State& state() const { return state_; }

  std::optional<std::string> value_of(const Parameter& parameter, const Scope& scope);

  std::optional<std::string> read(const Place& place, std::size_t size);
  /// Of up to eight bytes, without its sign.
  std::optional<std::uint64_t> number(const Place& place, std::size_t size = sizeof(Address));
  /// An attribute that is a constant, a variable or an expression: DWARF 5, section 2.19.
  std::optional<std::int64_t> property(Dwarf_Attribute attribute, const Place& object);

  // For expressions.
  Place locate(Dwarf_Die variable);
  Place locate_by(Dwarf_Attribute location);
  std::optional<std::int64_t> integer_in(Dwarf_Die variable);
  std::optional<std::string> register_bytes(std::uint64_t number) const;
  std::optional<Address> frame_base();
  /// What the caller's call site says that it passed in a register, or for a parameter that was dropped.
  std::optional<std::uint64_t> passed_in(std::uint64_t register_number);
  std::optional<std::uint64_t> passed_for(Dwarf_Die parameter);
  /// Bounds the work on a damaged file, and along a deep recursion.
  bool take_step() { return --*steps_ > 0; }

 private:
  Place place_after_call(Dwarf_Attribute location);
  bool was_called_directly();
  std::optional<std::uint64_t> passed(const std::function<bool(Dwarf_Die)>& is_wanted);

  Moment& moment_;
  const CodeFacts& code_;
  State state_;
  Activation* caller_;
  const Scope* scope_ = nullptr;
  int* steps_ = nullptr;
};

}  // namespace stackshot::values
