#pragma once

#include "stackshot/debuginfo/units.hpp"
#include "stackshot/values/activation.hpp"

namespace stackshot::values {

/// An entry's type, without its qualifiers and other names.
std::optional<Dwarf_Die> type_of(Dwarf_Die entry);
/// In bytes, or 0.
std::uint64_t size_of(Dwarf_Die type);
std::optional<std::int64_t> constant_of(std::optional<Dwarf_Attribute> attribute);
/// Where a member or a base lies in its class. Nothing for one that is static or virtual.
std::optional<std::uint64_t> offset_of(Dwarf_Die member);

/// How to describe the values of each type. One that cannot be described has an empty Describer.
class Types {
 public:
  explicit Types(Units& units) : units_(&units) {}

  /// For the type of a parameter. It lives as long as this object.
  const Describer& of(Dwarf_Die parameter);

 private:
  Describer make(Dwarf_Die type, int depth);
  Describer for_reference(Dwarf_Die type, int depth);
  Describer for_structure(Dwarf_Die type, int depth);

  Units* units_;
  std::map<const void*, Describer> known_;
};

// scalars.cpp
Describer for_number(Dwarf_Die type);
Describer for_enumeration(Dwarf_Die type);
Describer for_pointer(Dwarf_Die type);
std::string address_text(Address address);

// sequences.cpp
inline constexpr std::size_t kLongestString = 120;
bool is_character(std::optional<Dwarf_Die> type);
/// In quotes and with escapes. Nothing where it was read later and is no text, as freed memory is not.
std::optional<std::string> string_text(std::optional<std::string> bytes, const Moment& moment);
Describer for_array(Dwarf_Die type);
Describer for_fortran_string(Dwarf_Die type);
/// Empty unless it is a string, a vector or a matrix of a library that is known.
Describer for_library_class(Dwarf_Die type, std::string_view enclosing_namespace);

}  // namespace stackshot::values
