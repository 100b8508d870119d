#pragma once

// What holds for a function, or for an address in it, in every sample.

#include <functional>
#include <map>
#include <string>

#include "stackshot/debuginfo/entries.hpp"

namespace stackshot::values {

class Activation;
struct Place;

/// The text of a value of one type. Nothing where it is unknown.
using Describer = std::function<std::optional<std::string>(const Place&, Activation&)>;

/// A frame's address is this register plus this offset. DWARF 5, section 6.4.1.
struct FrameRule {
  int base = -1;
  Address offset = 0;

  auto operator<=>(const FrameRule&) const = default;
};

struct FunctionFacts {
  Dwarf_Die entry{};
  Address start = 0;
  std::string_view symbol;  // That of `start`.
  bool is_by_gcc = false;
  bool is_fortran = false;
  bool is_optimized = false;
  /// A chain of jumps may lead from it back to its start, and then its caller's arguments are not its own.
  bool may_reenter = false;
  FrameRule body_rule;                 // Between the prologue and the epilogue.
  std::map<Address, Dwarf_Die> calls;  // By return address.
};

struct Parameter {
  std::string name;
  std::optional<Dwarf_Die> entry;  // The one that has its location in this copy of the function.
  const Describer* describe = nullptr;
};

/// A function, or one inlined call of it.
struct Scope {
  Dwarf_Die entry{};
  // Without optimization, variables hold rubbish at first. These say that the parameters are set, and the
  // variables that hold the bounds of Fortran's arrays.
  bool is_past_prologue = true;
  bool has_bounds = true;
  std::vector<Parameter> parameters;  // Empty unless the code is the user's own.
};

struct CodeFacts {
  const FunctionFacts* function = nullptr;
  Address address = 0;
  bool has_body_frame = false;
  std::vector<Scope> scopes;  // From the outside in.

  // Where the address is inside a call.
  std::string_view code_before_call;
  std::optional<Dwarf_Die> call_site;
  std::optional<Address> called_address;
  std::string_view called_through_plt;
};

}  // namespace stackshot::values
