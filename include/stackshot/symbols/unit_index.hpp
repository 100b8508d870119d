#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <vector>

#include "stackshot/support/bytes.hpp"

namespace stackshot {

/// Calls `visit` with each range of addresses that an entry covers.
template <typename Visit>
void for_each_range(Dwarf_Die& entry, Visit visit) {
  Dwarf_Addr base = 0, start = 0, end = 0;
  for (std::ptrdiff_t next = 0; (next = ::dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
    if (start < end) visit(AddressRange{start, end});
  }
}

/// The functions of one compilation unit and what encloses each, from one walk over it. dwarf_getscopes finds
/// nothing under LTO, split DWARF, clang's namespaces or Fortran modules, nor inside a lambda.
class UnitIndex {
 public:
  UnitIndex(Dwarf_Die unit, AddressRange code);

  /// The function that holds an address, then each call inlined there, from the outside in.
  std::vector<Dwarf_Die> functions_at(Address address) const;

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
  std::vector<Scope> scopes_;  // In order of offset.
  std::vector<FunctionRange> functions_;
};

}  // namespace stackshot
