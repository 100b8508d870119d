#include "stackshot/debuginfo/entries.hpp"

namespace stackshot {
namespace {

std::optional<Dwarf_Die> origin_of(Dwarf_Die entry) {
  const auto origin = own_attribute(entry, DW_AT_abstract_origin);
  return target_of(origin ? origin : own_attribute(entry, DW_AT_specification));
}

bool is_call_site(Dwarf_Die entry) {
  return tag_of(entry) == DW_TAG_call_site || tag_of(entry) == DW_TAG_GNU_call_site;
}

void add_parts(Dwarf_Die entry, std::vector<Dwarf_Die>& parts, int depth) {
  for (const Dwarf_Die& child : children_of(entry)) {
    const int tag = tag_of(child);
    const bool is_block = tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
                          tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
    if (is_block || is_call_site(child)) parts.push_back(child);
    if (is_block && depth < kDeepestNesting) add_parts(child, parts, depth + 1);
  }
}

}  // namespace

std::optional<Dwarf_Attribute> own_attribute(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  return ::dwarf_attr(&entry, name, &attribute) != nullptr ? std::optional(attribute) : std::nullopt;
}

std::optional<Dwarf_Attribute> attribute_of(Dwarf_Die entry, unsigned name) {
  std::optional holder = entry;
  for (int step = 0; holder && step < kLongestChain; ++step, holder = origin_of(*holder)) {
    if (const auto attribute = own_attribute(*holder, name)) return attribute;
  }
  return std::nullopt;
}

std::optional<Dwarf_Die> target_of(std::optional<Dwarf_Attribute> reference) {
  if (!reference || reference->form == DW_FORM_ref_sup8) return std::nullopt;
  // GNU's form means the same, and libdw follows it rightly.
  if (reference->form == DW_FORM_ref_sup4) reference->form = DW_FORM_GNU_ref_alt;
  Dwarf_Die target;
  return ::dwarf_formref_die(&*reference, &target) != nullptr ? std::optional(target) : std::nullopt;
}

std::string_view text_of(Dwarf_Die entry, unsigned name) {
  auto attribute = attribute_of(entry, name);
  const char* text = attribute ? ::dwarf_formstring(&*attribute) : nullptr;
  return text != nullptr ? text : "";
}

std::optional<Dwarf_Word> number_of(Dwarf_Die entry, unsigned name) {
  auto attribute = attribute_of(entry, name);
  Dwarf_Word number = 0;
  return attribute && ::dwarf_formudata(&*attribute, &number) == 0 ? std::optional(number) : std::nullopt;
}

std::string_view linkage_name_of(Dwarf_Die function) {
  const std::string_view name = text_of(function, DW_AT_linkage_name);
  return name.empty() ? text_of(function, DW_AT_MIPS_linkage_name) : name;
}

Dwarf_Die declaration_of(Dwarf_Die entry) {
  for (int step = 0; step < kLongestChain; ++step) {
    const auto origin = origin_of(entry);
    if (!origin) break;
    entry = *origin;
  }
  return entry;
}

Dwarf_Die root_of(Dwarf_CU* unit) {
  Dwarf_Die root{};
  ::dwarf_cu_die(unit, &root, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  return root;
}

std::vector<Dwarf_Die> children_of(Dwarf_Die entry) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int end = ::dwarf_child(&entry, &child); end == 0; end = ::dwarf_siblingof(&child, &child))
    children.push_back(child);
  return children;
}

std::vector<Dwarf_Die> parts_of(Dwarf_Die function) {
  std::vector<Dwarf_Die> parts;
  add_parts(function, parts, 0);
  return parts;
}

bool has_code(Dwarf_Die entry) {
  return ::dwarf_hasattr(&entry, DW_AT_low_pc) != 0 || ::dwarf_hasattr(&entry, DW_AT_ranges) != 0;
}

std::vector<AddressRange> ranges_of(Dwarf_Die entry) {
  std::vector<AddressRange> ranges;
  Dwarf_Addr base = 0, start = 0, end = 0;
  for (std::ptrdiff_t next = 0; (next = ::dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
    if (start < end) ranges.push_back({start, end});
  }
  return ranges;
}

std::optional<Address> return_address_of(Dwarf_Die entry) {
  if (!is_call_site(entry)) return std::nullopt;
  auto place = own_attribute(entry, tag_of(entry) == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc);
  Dwarf_Addr address = 0;
  return place && ::dwarf_formaddr(&*place, &address) == 0 ? std::optional(address) : std::nullopt;
}

std::optional<Dwarf_Die> callee_of(Dwarf_Die call_site) {
  return target_of(own_attribute(
      call_site, tag_of(call_site) == DW_TAG_call_site ? DW_AT_call_origin : DW_AT_abstract_origin));
}

}  // namespace stackshot
