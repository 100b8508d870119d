#include "stackshot/debuginfo/scalars.hpp"

#include <algorithm>

#include "stackshot/arch/registers.hpp"

namespace stackshot {
namespace {

/// For a location that is one operation, and the same everywhere.
std::optional<Dwarf_Op> only_operation(Dwarf_Die entry, unsigned name) {
  auto attribute = own_attribute(entry, name);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (!attribute || ::dwarf_getlocation(&*attribute, &operations, &count) != 0 || count != 1)
    return std::nullopt;
  return *operations;
}

/// 0 for an array or a structure.
std::uint32_t scalar_size(Dwarf_Die variable) {
  auto type = target_of(attribute_of(variable, DW_AT_type));
  for (int step = 0; type && step < kLongestChain;
       ++step, type = target_of(attribute_of(*type, DW_AT_type))) {
    switch (tag_of(*type)) {
      case DW_TAG_typedef:
      case DW_TAG_const_type:
      case DW_TAG_restrict_type:
      case DW_TAG_volatile_type:
        continue;
      case DW_TAG_base_type:
      case DW_TAG_enumeration_type:
      case DW_TAG_pointer_type:
      case DW_TAG_reference_type:
      case DW_TAG_rvalue_reference_type:
        return static_cast<std::uint32_t>(number_of(*type, DW_AT_byte_size).value_or(sizeof(Address)));
      default:
        return 0;
    }
  }
  return 0;
}

}  // namespace

std::map<std::int64_t, std::uint32_t> scalars_in_frame(Dwarf_Die function, Address address,
                                                       std::optional<std::int64_t> frame_pointer) {
  const auto base_rule = only_operation(function, DW_AT_frame_base);
  std::optional<std::int64_t> base;
  if (base_rule && base_rule->atom == DW_OP_call_frame_cfa) base = 0;
  if (base_rule && base_rule->atom == DW_OP_reg0 + arch::kFramePointer) base = frame_pointer;
  if (!base) return {};
  // Outside its scope a variable's place may be another's.
  std::vector<Dwarf_Die> scopes = parts_of(function);
  std::erase_if(scopes, [&](Dwarf_Die scope) {
    return std::ranges::none_of(ranges_of(scope),
                                [&](AddressRange range) { return range.contains(address); });
  });
  scopes.push_back(function);
  std::map<std::int64_t, std::uint32_t> scalars;
  for (const Dwarf_Die scope : scopes) {
    for (const Dwarf_Die entry : children_of(scope)) {
      if (tag_of(entry) != DW_TAG_variable && tag_of(entry) != DW_TAG_formal_parameter) continue;
      const auto place = only_operation(entry, DW_AT_location);
      if (!place || place->atom != DW_OP_fbreg) continue;
      if (const std::uint32_t size = scalar_size(entry))
        scalars[*base + static_cast<std::int64_t>(place->number)] = size;
    }
  }
  return scalars;
}

}  // namespace stackshot
