#include "stackshot/symbols/unit_index.hpp"

#include <dwarf.h>

#include "stackshot/support/ranges.hpp"

namespace stackshot {
namespace {

/// Bounds our recursion on a damaged file.
constexpr int kDeepestNesting = 1000;

bool is_scope(int tag) {
  return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
         tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

bool has_code(Dwarf_Die& entry) {
  return ::dwarf_hasattr(&entry, DW_AT_low_pc) != 0 || ::dwarf_hasattr(&entry, DW_AT_ranges) != 0;
}

std::optional<Dwarf_Die> inlined_call_at(Dwarf_Die& entry, Address address, int depth) {
  Dwarf_Die child;
  for (int end = ::dwarf_child(&entry, &child); end == 0 && depth < kDeepestNesting;
       end = ::dwarf_siblingof(&child, &child)) {
    const int tag = ::dwarf_tag(&child);
    if (tag == DW_TAG_inlined_subroutine && ::dwarf_haspc(&child, address) == 1) return child;
    // A block's own ranges are not to be relied on: some have none, or miss code that is inside them.
    if (tag != DW_TAG_lexical_block && tag != DW_TAG_try_block && tag != DW_TAG_catch_block) continue;
    if (const auto call = inlined_call_at(child, address, depth + 1)) return call;
  }
  return std::nullopt;
}

}  // namespace

UnitIndex::UnitIndex(Dwarf_Die unit, AddressRange code) : dwarf_(::dwarf_cu_getdwarf(unit.cu)), code_(code) {
  visit_children(unit, 0, 0);
  sort_by_range(functions_);
}

void UnitIndex::visit_children(Dwarf_Die& entry, Dwarf_Off scope, int depth) {
  Dwarf_Die child;
  for (int end = ::dwarf_child(&entry, &child); end == 0 && depth < kDeepestNesting;
       end = ::dwarf_siblingof(&child, &child)) {
    const int tag = ::dwarf_tag(&child);
    if (tag == DW_TAG_lexical_block) visit_children(child, scope, depth + 1);
    if (!is_scope(tag)) continue;
    const Dwarf_Off offset = ::dwarf_dieoffset(&child);
    scopes_.push_back({offset, scope});
    if (tag == DW_TAG_subprogram && has_code(child)) {
      for_each_range(child, [&](AddressRange range) {
        if (code_.contains(range.start)) functions_.push_back({range, offset});
      });
    }
    visit_children(child, offset, depth + 1);
  }
}

std::optional<Dwarf_Die> UnitIndex::entry_at(Dwarf_Off offset) const {
  Dwarf_Die entry;
  return offset != 0 && ::dwarf_offdie(dwarf_, offset, &entry) != nullptr ? std::optional(entry)
                                                                          : std::nullopt;
}

std::vector<Dwarf_Die> UnitIndex::functions_at(Address address) const {
  std::vector<Dwarf_Die> chain;
  const FunctionRange* function = find_by_range(functions_, address);
  for (auto entry = entry_at(function != nullptr ? function->offset : 0); entry;
       entry = inlined_call_at(*entry, address, 0)) {
    chain.push_back(*entry);
  }
  return chain;
}

std::optional<Dwarf_Die> UnitIndex::parent_of(Dwarf_Die scope) const {
  const Dwarf_Off offset = ::dwarf_dieoffset(&scope);
  const auto found = std::ranges::lower_bound(scopes_, offset, {}, &Scope::offset);
  return entry_at(found != scopes_.end() && found->offset == offset ? found->parent : 0);
}

}  // namespace stackshot
