#include <fmt/format.h>

#include "stackshot/support/text.hpp"
#include "stackshot/values/operand.hpp"
#include "stackshot/values/types.hpp"

namespace stackshot::values {
namespace {

using Text = std::optional<std::string>;

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

/// fmt gives the fewest digits that read back as the same number.
template <typename Number>
Describer plainly(std::size_t size = sizeof(Number)) {
  return [size](const Place& place, Activation& frame) -> Text {
    auto bytes = frame.read(place, size);
    if (!bytes) return std::nullopt;
    bytes->resize(sizeof(Number));
    return fmt::format("{}", value_at<Number>(*bytes, 0).value_or(0));
  };
}

template <typename Spell>
Describer from_bits(std::uint64_t size, const Spell& spell) {
  if (size == 0 || size > sizeof(std::uint64_t)) return {};
  return [=](const Place& place, Activation& frame) -> Text {
    const auto bits = frame.number(place, size);
    return bits ? Text(spell(*bits)) : std::nullopt;
  };
}

Describer for_integer(std::uint64_t size, bool has_sign) {
  if (size == sizeof(Wide)) return has_sign ? plainly<Wide>() : plainly<UnsignedWide>();
  return from_bits(size, [=](std::uint64_t bits) {
    return has_sign ? std::to_string(with_sign(bits, size)) : std::to_string(bits);
  });
}

Describer for_real(std::uint64_t size, std::string_view name) {
  if (size == sizeof(float)) return plainly<float>();
  if (size == sizeof(double)) return plainly<double>();
  // On x86-64 only the name tells this from a number of quadruple precision.
  const bool is_extended =
      arch::kLongDoubleBytes == size || name.ends_with("long double") || name.ends_with("(kind=10)");
  return is_extended && size == sizeof(long double) ? plainly<long double>(arch::kLongDoubleBytes)
                                                    : Describer();
}

Describer for_complex(std::uint64_t size, std::string_view name) {
  const Describer part = for_real(size / 2, name);
  if (!part) return {};
  return [=](const Place& place, Activation& frame) -> Text {
    const Text real = part(place, frame);
    const Text imaginary = part(place.at(size / 2), frame);
    return real && imaginary ? Text(fmt::format("({}, {})", *real, *imaginary)) : std::nullopt;
  };
}

bool is_signed(Dwarf_Word encoding) { return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char; }

}  // namespace

std::string address_text(Address address) { return fmt::format("{:#x}", address); }

Describer for_number(Dwarf_Die type) {
  const std::uint64_t size = size_of(type);
  const Dwarf_Word encoding = number_of(type, DW_AT_encoding).value_or(0);
  if (is_character(type)) {
    return from_bits(1, [](std::uint64_t bits) {
      const bool is_plain = bits >= ' ' && bits <= '~' && bits != '\'' && bits != '\\';
      return is_plain ? fmt::format("'{}'", static_cast<char>(bits)) : std::to_string(with_sign(bits, 1));
    });
  }
  switch (encoding) {
    case DW_ATE_boolean:
      return from_bits(
          size, [](std::uint64_t bits) { return bits > 1 ? Text() : Text(bits == 1 ? "true" : "false"); });
    case DW_ATE_float:
      return for_real(size, text_of(type, DW_AT_name));
    case DW_ATE_complex_float:
      return for_complex(size, text_of(type, DW_AT_name));
    case DW_ATE_signed:
    case DW_ATE_signed_char:
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
      return for_integer(size, is_signed(encoding));
    default:
      return {};
  }
}

Describer for_enumeration(Dwarf_Die type) {
  const Dwarf_Die underlying = type_of(type).value_or(type);
  const std::uint64_t size = size_of(type) != 0 ? size_of(type) : size_of(underlying);
  if (size == 0 || size > sizeof(std::uint64_t)) return {};
  const bool has_sign = is_signed(number_of(underlying, DW_AT_encoding).value_or(DW_ATE_signed));
  std::map<std::int64_t, std::string> names;
  for (const Dwarf_Die& child : children_of(type)) {
    if (const auto value = number_of(child, DW_AT_const_value))
      names.emplace(with_sign(*value, size), printable(text_of(child, DW_AT_name)));
  }
  return from_bits(size, [=](std::uint64_t bits) {
    if (const auto named = names.find(with_sign(bits, size)); named != names.end()) return named->second;
    return has_sign ? std::to_string(with_sign(bits, size)) : std::to_string(bits);
  });
}

Describer for_pointer(Dwarf_Die type) {
  const bool is_string = is_character(type_of(type));
  return [is_string](const Place& place, Activation& frame) -> Text {
    const auto address = frame.number(place);
    if (!address) return std::nullopt;
    Moment& moment = frame.moment();
    const Text text =
        is_string ? string_text(moment.c_string(*address, kLongestString + 1), moment) : std::nullopt;
    return text.value_or(address_text(*address));
  };
}

}  // namespace stackshot::values
