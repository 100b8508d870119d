#include "stackshot/values/types.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/support/text.hpp"
#include "stackshot/values/operand.hpp"

namespace stackshot::values {
namespace {

constexpr std::uint64_t kLargestStructure = 128;
constexpr std::size_t kMostMembers = 8;
constexpr int kDeepestStructure = 6;

struct Member {
  Dwarf_Die entry;
  std::uint64_t offset = 0;
};

/// With those of its bases first. False where there is no telling where one lies.
bool add_members(Dwarf_Die type, std::uint64_t start, std::vector<Member>& members, int depth) {
  if (depth > kDeepestStructure || own_attribute(type, DW_AT_declaration)) return false;
  for (const Dwarf_Die& child : children_of(type)) {
    const auto offset = offset_of(child);
    if (tag_of(child) == DW_TAG_variant_part) return false;
    if (tag_of(child) == DW_TAG_inheritance) {
      const auto base = type_of(child);
      if (!base || !offset || !add_members(*base, start + *offset, members, depth + 1)) return false;
    } else if (tag_of(child) == DW_TAG_member && offset && !text_of(child, DW_AT_name).starts_with("_vptr")) {
      members.push_back({child, start + *offset});
    }
    if (members.size() > kMostMembers) return false;
  }
  return true;
}

/// DWARF 5, section 5.7.6. DW_AT_bit_offset, which came before, counts from the unit's highest bit.
Describer for_bit_field(Dwarf_Die member, Dwarf_Die type, const Describer& whole) {
  const std::uint64_t width = number_of(member, DW_AT_bit_size).value_or(0);
  const std::uint64_t unit = number_of(member, DW_AT_byte_size).value_or(size_of(type));
  const std::uint64_t first =
      number_of(member, DW_AT_data_bit_offset)
          .value_or(unit * 8 - number_of(member, DW_AT_bit_offset).value_or(0) - width);
  if (width == 0 || width > 64 - first % 8) return {};
  const Dwarf_Word encoding = number_of(type_of(type).value_or(type), DW_AT_encoding).value_or(0);
  const bool has_sign = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
  return [=](const Place& place, Activation& frame) -> std::optional<std::string> {
    const auto around = frame.number(place.at(first / 8), (first % 8 + width + 7) / 8);
    if (!around) return std::nullopt;
    std::uint64_t bits = *around << (64 - width - first % 8);
    bits = has_sign ? static_cast<std::uint64_t>(static_cast<std::int64_t>(bits) >> (64 - width))
                    : bits >> (64 - width);
    return whole(Place::of({reinterpret_cast<const char*>(&bits), sizeof bits}), frame);
  };
}

}  // namespace

std::optional<Dwarf_Die> type_of(Dwarf_Die entry) {
  std::optional<Dwarf_Die> type = target_of(attribute_of(entry, DW_AT_type));
  for (int step = 0; type && step < kLongestChain; ++step) {
    const int tag = tag_of(*type);
    if (const auto in_type_unit = target_of(own_attribute(*type, DW_AT_signature))) {
      type = in_type_unit;
    } else if (tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
               tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type) {
      type = target_of(own_attribute(*type, DW_AT_type));
    } else {
      return type;
    }
  }
  return std::nullopt;
}

std::uint64_t size_of(Dwarf_Die type) {
  return number_of(type, DW_AT_byte_size).value_or(tag_of(type) == DW_TAG_pointer_type ? sizeof(Address) : 0);
}

std::optional<std::int64_t> constant_of(std::optional<Dwarf_Attribute> attribute) {
  // Compilers give a negative number a form with a sign, and libdw's signed reader would invent one for
  // others.
  Dwarf_Word number = 0;
  if (!attribute || ::dwarf_formudata(&*attribute, &number) != 0) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

std::optional<std::uint64_t> offset_of(Dwarf_Die member) {
  auto location = own_attribute(member, DW_AT_data_member_location);
  if (!location) return own_attribute(member, DW_AT_data_bit_offset) ? std::optional(0U) : std::nullopt;
  // libdw gives a plain offset in the form that DWARF 2 had.
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (::dwarf_getlocation(&*location, &operations, &count) != 0 || count != 1 ||
      operations->atom != DW_OP_plus_uconst)
    return std::nullopt;
  return operations->number;
}

const Describer& Types::of(Dwarf_Die parameter) {
  const auto type = type_of(parameter);
  const auto [known, is_new] = known_.try_emplace(type ? type->addr : nullptr);
  if (is_new && type) known->second = make(*type, 0);
  return known->second;
}

Describer Types::make(Dwarf_Die type, int depth) {
  if (depth > kDeepestStructure) return {};
  switch (tag_of(type)) {
    case DW_TAG_base_type:
      return for_number(type);
    case DW_TAG_enumeration_type:
      return for_enumeration(type);
    case DW_TAG_pointer_type:
      return for_pointer(type);
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return for_reference(type, depth);
    case DW_TAG_array_type:
      return for_array(type);
    case DW_TAG_string_type:
      return for_fortran_string(type);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
      return for_structure(type, depth);
    default:
      return {};
  }
}

Describer Types::for_reference(Dwarf_Die type, int depth) {
  // A reference in a structure is not followed, so that one value takes few reads.
  const auto target = depth == 0 ? type_of(type) : std::nullopt;
  const Describer inner = target ? make(*target, depth + 1) : Describer();
  return [inner](const Place& place, Activation& frame) -> std::optional<std::string> {
    const auto address = frame.number(place);
    if (!inner) return address ? std::optional(address_text(*address)) : std::nullopt;
    return inner(place.pointee ? *place.pointee : Place{address}, frame);
  };
}

Describer Types::for_structure(Dwarf_Die type, int depth) {
  const auto parent = units_->parent_of(declaration_of(type));
  if (Describer known = for_library_class(type, parent ? text_of(*parent, DW_AT_name) : "")) return known;
  std::vector<Member> members;
  if (size_of(type) > kLargestStructure || !add_members(type, 0, members, 0)) return {};

  struct Field {
    std::string name;
    std::uint64_t offset;
    Describer describe;
  };
  std::vector<Field> fields;
  for (const auto& [member, offset] : members) {
    const auto inner = type_of(member);
    Describer describe = inner ? make(*inner, depth + 1) : Describer();
    if (describe && own_attribute(member, DW_AT_bit_size)) describe = for_bit_field(member, *inner, describe);
    fields.push_back({printable(text_of(member, DW_AT_name)), offset, std::move(describe)});
  }
  // The standard library's own members say nothing, but for the one that a wrapper such as std::complex
  // holds.
  if (std::ranges::any_of(fields, [](const Field& field) { return field.name.starts_with("_M_"); })) {
    if (fields.size() > 1 || fields[0].offset != 0) return {};
    return fields[0].describe;
  }
  return [fields](const Place& place, Activation& frame) -> std::optional<std::string> {
    std::string text;
    bool is_any_known = fields.empty();
    for (const Field& field : fields) {
      const auto value = field.describe ? field.describe(place.at(field.offset), frame) : std::nullopt;
      is_any_known |= value.has_value();
      text += fmt::format("{}{}{}{}", text.empty() ? "" : ", ", field.name, field.name.empty() ? "" : "=",
                          value.value_or("?"));
    }
    return is_any_known ? std::optional("{" + text + "}") : std::nullopt;
  };
}

}  // namespace stackshot::values
