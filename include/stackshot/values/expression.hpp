#pragma once

// DWARF expressions and locations, which libdw decodes and does not evaluate. DWARF 5, sections 2.5 and 2.6.

#include <span>

#include "stackshot/values/activation.hpp"
#include "stackshot/values/operand.hpp"

namespace stackshot::values {

class Expression {
 public:
  /// From a list of locations, the one that covers the address. Empty where none does.
  Expression(Dwarf_Attribute attribute, Address address);

  /// Where it is nothing but a register.
  std::optional<std::uint64_t> register_number() const;
  /// The register that it starts from.
  std::optional<int> first_register() const;
  /// Whether it is nothing but what a register held on entry.
  bool is_entry_value() const;

  Place place(Activation& frame) const;
  /// `object` is the address of the array or the string that it tells of.
  std::optional<std::uint64_t> value(Activation& frame, std::optional<Address> object = std::nullopt) const;
  /// The address that it starts from, where that counts from a register or the frame.
  std::optional<Address> first_address(Activation& frame) const;

 private:
  class Machine;

  Dwarf_Attribute attribute_;
  std::span<Dwarf_Op> operations_;
};

}  // namespace stackshot::values
