// Strings, and the sizes of arrays, vectors and matrices.

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/support/text.hpp"
#include "stackshot/values/types.hpp"

namespace stackshot::values {
namespace {

using Text = std::optional<std::string>;
using Count = std::function<std::optional<std::uint64_t>(const Place&, Activation&)>;

constexpr int kDeepestMember = 8;
/// No object in memory has more elements, so a larger count is read from one that is not whole.
constexpr std::uint64_t kMostElements = std::uint64_t{1} << 47;
/// The old ABI's std::string points to its text, and keeps the length so far before that.
constexpr Address kOldLengthBefore = 24;

struct Found {
  Dwarf_Die type;
  std::uint64_t offset = 0;
};

/// Looks in bases too, and in the members that libstdc++ and Eigen keep their fields in.
std::optional<Found> find_member(Dwarf_Die type, std::string_view name, int depth = 0) {
  for (const Dwarf_Die& child : depth < kDeepestMember ? children_of(type) : std::vector<Dwarf_Die>()) {
    const auto offset = offset_of(child);
    const auto inner = offset ? type_of(child) : std::nullopt;
    if (!inner) continue;
    const std::string_view own_name = text_of(child, DW_AT_name);
    if (own_name == name) return Found{*inner, *offset};
    if (tag_of(child) != DW_TAG_inheritance && own_name != "_M_impl" && own_name != "m_storage") continue;
    if (const auto found = find_member(*inner, name, depth + 1))
      return Found{found->type, *offset + found->offset};
  }
  return std::nullopt;
}

std::vector<Dwarf_Die> children_tagged(Dwarf_Die type, int tag) {
  std::vector<Dwarf_Die> children = children_of(type);
  std::erase_if(children, [&](Dwarf_Die child) { return tag_of(child) != tag; });
  return children;
}

Text counted_string(const Place& start, std::optional<std::uint64_t> length, Activation& frame) {
  if (!length || *length > kMostElements) return std::nullopt;
  return string_text(frame.read(start, std::min(*length, kLongestString + 1)), frame.moment());
}

/// By libstdc++'s ABI, since clang leaves out the members of a class that the library instantiates.
Describer for_string(bool is_old_abi) {
  return [is_old_abi](const Place& place, Activation& frame) -> Text {
    const auto start = frame.number(place);
    if (!start) return std::nullopt;
    const auto length =
        frame.number(is_old_abi ? Place{*start - kOldLengthBefore} : place.at(sizeof(Address)));
    // Every string ends in a zero. One that does not has been changed or freed.
    if (!length || frame.number({*start + *length}, 1) != 0U) return std::nullopt;
    return counted_string({start}, length, frame);
  };
}

Describer for_string_view(Dwarf_Die type) {
  const auto start = find_member(type, "_M_str");
  const auto length = find_member(type, "_M_len");
  if (!start || !length) return {};
  return [=](const Place& place, Activation& frame) {
    return counted_string({frame.number(place.at(start->offset))}, frame.number(place.at(length->offset)),
                          frame);
  };
}

Describer for_vector(Dwarf_Die type) {
  const auto start = find_member(type, "_M_start");
  const auto end = find_member(type, "_M_finish");
  const auto element =
      start && tag_of(start->type) == DW_TAG_pointer_type ? type_of(start->type) : std::nullopt;
  const std::uint64_t size = element ? size_of(*element) : 0;
  if (!end || size == 0) return {};
  return [=](const Place& place, Activation& frame) -> Text {
    // One read, so that both ends are of one moment.
    const std::string both = frame.read(place, end->offset + sizeof(Address)).value_or("");
    const auto first = value_at<Address>(both, start->offset);
    const auto last = value_at<Address>(both, end->offset);
    if (!first || !last || *last - *first > kMostElements || (*last - *first) % size != 0)
      return std::nullopt;
    return fmt::format("{{size={}}}", (*last - *first) / size);
  };
}

Count fixed_count(Dwarf_Die type, std::size_t position) {
  const std::vector<Dwarf_Die> values = children_tagged(type, DW_TAG_template_value_parameter);
  const auto count = position < values.size() ? number_of(values[position], DW_AT_const_value) : std::nullopt;
  // Eigen::Dynamic is -1, in whichever width.
  if (!count || *count > INT32_MAX) return {};
  return [count](const Place&, Activation&) { return count; };
}

/// A matrix has a member for a size that can vary. A view has one for each size, which is empty if it cannot.
Count eigen_count(Dwarf_Die type, std::string_view name, std::size_t position, bool is_view) {
  const auto member = find_member(type, name);
  if (!member) return is_view ? Count() : fixed_count(type, position);
  if (tag_of(member->type) != DW_TAG_base_type && !find_member(member->type, "m_value"))
    return fixed_count(member->type, 0);
  return [offset = member->offset](const Place& place, Activation& frame) {
    return frame.number(place.at(offset));
  };
}

Describer for_eigen(Dwarf_Die type, bool is_view) {
  const Count rows = eigen_count(type, "m_rows", 0, is_view);
  const Count columns = eigen_count(type, "m_cols", 1, is_view);
  if (!rows || !columns) return {};
  return [=](const Place& place, Activation& frame) -> Text {
    const std::uint64_t down = rows(place, frame).value_or(UINT64_MAX);
    const std::uint64_t across = columns(place, frame).value_or(UINT64_MAX);
    if (down > kMostElements || across > kMostElements) return std::nullopt;
    return fmt::format("{{rows={}, cols={}}}", down, across);
  };
}

/// DWARF 5, section 5.13.
Text extent_of(Dwarf_Die range, const Place& array, Activation& frame) {
  const auto count = own_attribute(range, DW_AT_count);
  const auto upper = own_attribute(range, DW_AT_upper_bound);
  const auto lower = own_attribute(range, DW_AT_lower_bound);
  if (!count && !upper) return std::nullopt;
  const auto last = frame.property(count ? *count : *upper, array);
  const std::int64_t usual_first = count || frame.code().function->is_fortran ? 1 : 0;
  const auto first = lower && !count ? frame.property(*lower, array) : usual_first;
  if (!first || !last) return std::nullopt;
  const std::uint64_t extent =
      *last < *first ? 0 : static_cast<std::uint64_t>(*last) - static_cast<std::uint64_t>(*first) + 1;
  return extent <= kMostElements ? Text(std::to_string(extent)) : std::nullopt;
}

}  // namespace

bool is_character(std::optional<Dwarf_Die> type) {
  return type && tag_of(*type) == DW_TAG_base_type && text_of(*type, DW_AT_name) == "char" &&
         size_of(*type) == 1;
}

Text string_text(Text bytes, const Moment& moment) {
  if (!bytes) return std::nullopt;
  const bool is_cut = bytes->size() > kLongestString;
  std::string text;
  for (std::string_view rest = *bytes; !rest.empty();) {
    constexpr std::string_view kSpecial = "\"\\\n\t\r", kEscapes = "\"\\ntr";
    const Glyph glyph = first_glyph(rest);
    // The last few bytes may be part of a character.
    if (is_cut && (rest.size() <= glyph.bytes || (!glyph.is_printable && rest.size() < 4))) break;
    if (const std::size_t special = kSpecial.find(rest[0]); special != std::string_view::npos) {
      text += {'\\', kEscapes[special]};
    } else if (!glyph.is_printable && moment.was_late()) {
      return std::nullopt;
    } else {
      text += printable(rest.substr(0, glyph.bytes));
    }
    rest.remove_prefix(glyph.bytes);
  }
  return fmt::format("\"{}\"{}", text, is_cut ? "..." : "");
}

Describer for_array(Dwarf_Die type) {
  if (own_attribute(type, DW_AT_GNU_vector) || own_attribute(type, DW_AT_rank)) return {};
  const std::vector<Dwarf_Die> ranges = children_tagged(type, DW_TAG_subrange_type);
  const bool is_text = ranges.size() == 1 && is_character(type_of(type));
  return [=](const Place& place, Activation& frame) -> Text {
    // An optional argument that was left out.
    if (place.address == 0U) return std::nullopt;
    for (const unsigned name : {DW_AT_allocated, DW_AT_associated}) {
      const auto attribute = own_attribute(type, name);
      const auto exists = attribute ? frame.property(*attribute, place) : 1;
      if (!exists) return std::nullopt;
      if (exists == 0) return name == DW_AT_allocated ? "not allocated" : "not associated";
    }
    std::string shape;
    bool is_any_known = false;
    for (const Dwarf_Die& range : ranges) {
      const Text extent = extent_of(range, place, frame);
      is_any_known |= extent.has_value();
      shape += (shape.empty() ? "" : ", ") + extent.value_or("?");
    }
    if (!is_any_known) return std::nullopt;
    if (!is_text) return fmt::format("{{shape=({})}}", shape);
    const Text bytes =
        frame.read(place, std::min(parse_integer<std::size_t>(shape).value_or(0), kLongestString + 1));
    return bytes ? string_text(bytes->substr(0, bytes->find('\0')), frame.moment()) : std::nullopt;
  };
}

/// DWARF 5, section 5.11. An expression gives where the length is, and a reference the variable that holds
/// it.
Describer for_fortran_string(Dwarf_Die type) {
  if (own_attribute(type, DW_AT_data_location)) return {};
  return [type](const Place& place, Activation& frame) -> Text {
    std::optional<std::uint64_t> length = number_of(type, DW_AT_byte_size);
    if (const auto attribute = own_attribute(type, DW_AT_string_length)) {
      const std::uint64_t size =
          number_of(type, DW_AT_string_length_byte_size).value_or(length.value_or(sizeof(Address)));
      length = target_of(attribute) ? std::optional<std::uint64_t>(frame.property(*attribute, place))
                                    : frame.number(frame.locate_by(*attribute), size);
    }
    constexpr std::uint64_t kLongestPadded = 4096;
    Text bytes = length ? frame.read(place, std::min(*length, kLongestPadded)) : std::nullopt;
    if (!bytes) return std::nullopt;
    // Fortran pads with blanks, and ignores them when it compares.
    if (*length <= kLongestPadded) bytes->erase(bytes->find_last_not_of(' ') + 1);
    return string_text(bytes->substr(0, kLongestString + 1), frame.moment());
  };
}

Describer for_library_class(Dwarf_Die type, std::string_view enclosing_namespace) {
  const std::string_view name = text_of(type, DW_AT_name);
  const std::string_view bare = name.substr(0, name.find('<'));
  if (enclosing_namespace == "Eigen") {
    const bool is_view = bare == "Map" || bare == "Ref" || bare == "Block" || bare == "VectorBlock";
    return is_view || bare == "Matrix" || bare == "Array" ? for_eigen(type, is_view) : Describer();
  }
  if (enclosing_namespace != "std" && enclosing_namespace != "__cxx11") return {};
  if (name.starts_with("basic_string<char,")) return for_string(enclosing_namespace == "std");
  if (name.starts_with("basic_string_view<char,")) return for_string_view(type);
  return bare == "vector" ? for_vector(type) : Describer();
}

}  // namespace stackshot::values
