#include "stackshot/debuginfo/package.hpp"

#include <optional>

#include "stackshot/support/bytes.hpp"

namespace stackshot {
namespace {

constexpr std::uint64_t kIndexHeaderSize = 16;
constexpr std::uint64_t kOffsetsHeaderSize = 8;
constexpr std::size_t kMostStringBytes = std::size_t{1} << 30;
constexpr const char* kOffsets = ".debug_str_offsets.dwo";

/// Table 7.1. Null for a section that we do not read.
const char* section_name(std::uint32_t column, bool is_standard) {
  switch (column) {
    case 1:
      return ".debug_info.dwo";
    case 3:
      return ".debug_abbrev.dwo";
    case 5:
      return is_standard ? ".debug_loclists.dwo" : ".debug_loc.dwo";
    case 6:
      return kOffsets;
    case 8:
      return is_standard ? ".debug_rnglists.dwo" : nullptr;
    default:
      return nullptr;
  }
}

/// Section 7.3.5.3. A slot that is not in use has row 0.
std::uint64_t row_of(std::string_view index, std::uint64_t slots, std::uint64_t id) {
  if (slots * 12 > index.size()) return 0;
  for (std::uint64_t probe = 0; probe < slots; ++probe) {
    const std::uint64_t slot = (id + probe * (id >> 32 | 1)) & (slots - 1);
    const auto row = value_at<std::uint32_t>(index, kIndexHeaderSize + slots * 8 + slot * 4).value_or(0);
    if (row == 0 || value_at<std::uint64_t>(index, kIndexHeaderSize + slot * 8) == id) return row;
  }
  return 0;
}

/// All units share one table of strings. Gives those that this one uses, and renumbers its offsets.
std::string own_strings(std::string& offsets, std::string_view all, bool is_standard) {
  std::string strings;
  for (std::uint64_t at = is_standard ? kOffsetsHeaderSize : 0; strings.size() < kMostStringBytes; at += 4) {
    const auto old_offset = value_at<std::uint32_t>(offsets, at);
    if (!old_offset) break;
    const auto new_offset = static_cast<std::uint32_t>(strings.size());
    std::memcpy(offsets.data() + at, &new_offset, sizeof new_offset);
    strings.append(ByteReader(slice(all, *old_offset)).c_string()).push_back('\0');
  }
  return strings;
}

}  // namespace

std::map<std::string, std::string> unit_in_package(const SectionSource& package, std::uint64_t id) {
  const std::string_view index = package(".debug_cu_index");
  const auto word = [&](std::uint64_t at) { return value_at<std::uint32_t>(index, at).value_or(0); };
  const bool is_standard = word(0) == 5;
  const std::uint64_t columns = word(4), units = word(8), slots = word(12);
  const std::uint64_t row = row_of(index, slots, id);
  if (row == 0 || row > units || columns > index.size()) return {};

  // A row that names the columns, then each unit's offsets, then each unit's sizes.
  const auto cell = [&](std::uint64_t line, std::uint64_t column) {
    return word(kIndexHeaderSize + slots * 12 + (line * columns + column) * 4);
  };
  std::map<std::string, std::string> sections;
  for (std::uint64_t column = 0; column < columns; ++column) {
    const char* name = section_name(cell(0, column), is_standard);
    if (name != nullptr && !sections.contains(name))
      sections[name] = slice(package(name), cell(row, column), cell(units + row, column));
  }
  sections[".debug_str.dwo"] = own_strings(sections[kOffsets], package(".debug_str.dwo"), is_standard);
  return sections;
}

}  // namespace stackshot
