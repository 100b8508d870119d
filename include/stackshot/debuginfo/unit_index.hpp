#pragma once

#include "stackshot/debuginfo/entries.hpp"

namespace stackshot {

/// The functions of one compilation unit and what encloses each, from one walk over it. dwarf_getscopes finds
/// nothing under LTO, split DWARF, clang's namespaces or Fortran modules, nor inside a lambda.
class UnitIndex {
 public:
  UnitIndex(Dwarf_Die unit, AddressRange code);

  /// The function that holds an address, then each call inlined there, from the outside in.
  std::vector<Dwarf_Die> functions_at(Address address) const;

  /// The same for a function that is known.
  static std::vector<Dwarf_Die> calls_in(Dwarf_Die function, Address address);

  /// Every function that is defined here, whether or not it still has code.
  std::vector<Dwarf_Die> definitions() const;

  /// False where the walk met an entry that cannot be read.
  bool is_whole() const { return is_whole_; }

  /// The namespace, module, class or function that another of those is declared in.
  std::optional<Dwarf_Die> parent_of(Dwarf_Die scope) const;

 private:
  struct Scope {
    Dwarf_Off offset;
    Dwarf_Off parent;  // 0 at the top.
  };
  struct FunctionRange {
    AddressRange range;
    Dwarf_Off offset;
  };

  void visit_children(Dwarf_Die& entry, Dwarf_Off scope, int depth);
  std::optional<Dwarf_Die> entry_at(Dwarf_Off offset) const;

  Dwarf* dwarf_;
  AddressRange code_;
  bool is_whole_ = true;
  std::vector<Scope> scopes_;  // In order of offset.
  std::vector<FunctionRange> functions_;
};

}  // namespace stackshot
