#include "stackshot/debuginfo/unit_index.hpp"

#include "stackshot/support/ranges.hpp"

namespace stackshot {
namespace {

bool is_scope(int tag) {
  return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
         tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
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
  int end = ::dwarf_child(&entry, &child);
  for (; end == 0 && depth < kDeepestNesting; end = ::dwarf_siblingof(&child, &child)) {
    const int tag = ::dwarf_tag(&child);
    if (tag == DW_TAG_lexical_block) visit_children(child, scope, depth + 1);
    if (!is_scope(tag)) continue;
    const Dwarf_Off offset = ::dwarf_dieoffset(&child);
    scopes_.push_back({offset, scope});
    if (tag == DW_TAG_subprogram && has_code(child)) {
      for (const AddressRange range : ranges_of(child)) {
        if (code_.contains(range.start)) functions_.push_back({range, offset});
      }
    }
    visit_children(child, offset, depth + 1);
  }
  is_whole_ &= end > 0;
}

std::optional<Dwarf_Die> UnitIndex::entry_at(Dwarf_Off offset) const {
  Dwarf_Die entry;
  return offset != 0 && ::dwarf_offdie(dwarf_, offset, &entry) != nullptr ? std::optional(entry)
                                                                          : std::nullopt;
}

std::vector<Dwarf_Die> UnitIndex::functions_at(Address address) const {
  const FunctionRange* found = find_by_range(functions_, address);
  const auto function = entry_at(found != nullptr ? found->offset : 0);
  return function ? calls_in(*function, address) : std::vector<Dwarf_Die>();
}

std::vector<Dwarf_Die> UnitIndex::calls_in(Dwarf_Die function, Address address) {
  std::vector<Dwarf_Die> chain;
  for (std::optional entry = function; entry; entry = inlined_call_at(*entry, address, 0))
    chain.push_back(*entry);
  return chain;
}

std::vector<Dwarf_Die> UnitIndex::definitions() const {
  std::vector<Dwarf_Die> found;
  for (const Scope& scope : scopes_) {
    const auto entry = entry_at(scope.offset);
    if (entry && tag_of(*entry) == DW_TAG_subprogram && !own_attribute(*entry, DW_AT_declaration))
      found.push_back(*entry);
  }
  return found;
}

std::optional<Dwarf_Die> UnitIndex::parent_of(Dwarf_Die scope) const {
  const Dwarf_Off offset = ::dwarf_dieoffset(&scope);
  const auto found = std::ranges::lower_bound(scopes_, offset, {}, &Scope::offset);
  return entry_at(found != scopes_.end() && found->offset == offset ? found->parent : 0);
}

}  // namespace stackshot
