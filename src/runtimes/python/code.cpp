#include "stackshot/runtimes/python/code.hpp"

#include <cstring>
#include <utility>

namespace stackshot::python {
namespace {

/// Pieces of code that take turns at one address are all but sure to show that within so many sightings.
constexpr int kSightingsForTrust = 12;
constexpr std::size_t kMostCodes = 50'000;
constexpr Address kLongestText = 4096;
constexpr Address kLongestLineTable = Address{8} << 20;

void append_utf8(std::string& text, std::uint32_t letter) {
  // A byte of a path that was not valid text is kept as a lone surrogate (PEP 383).
  if (letter < 0x80 || (letter >= 0xdc80 && letter <= 0xdcff)) {
    text += static_cast<char>(letter);
    return;
  }
  int more = letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
  text += static_cast<char>(0xff80U >> more | letter >> 6 * more);
  while (more-- > 0) text += static_cast<char>(0x80 | (letter >> 6 * more & 0x3f));
}

/// A str, in any of the forms of PEP 393.
std::optional<std::string> read_text(BulkReader& memory, const Layout::Objects& layout, Address address) {
  const std::string_view head = memory.bytes(address, layout.ascii_data);
  const Address length = value_at<Address>(head, layout.size).value_or(UINT64_MAX);
  const std::uint32_t state =
      value_at<std::uint32_t>(head, layout.text_state).value_or(0) >> layout.text_kind_bit;
  const std::uint32_t width = state & 7;
  const bool is_compact = (state & 8) != 0;
  const bool is_ascii = (state & 16) != 0;
  if (length > kLongestText || (width != 1 && width != 2 && width != 4)) return std::nullopt;
  const Address data = !is_compact ? memory.pointer(address + layout.compact_data)
                                   : address + (is_ascii ? layout.ascii_data : layout.compact_data);
  const std::string_view letters = memory.bytes(data, length * width);
  if (letters.size() != length * width) return std::nullopt;
  if (is_ascii) return std::string(letters);
  std::string text;
  for (std::size_t at = 0; at < letters.size(); at += width) {
    std::uint32_t letter = 0;
    std::memcpy(&letter, letters.data() + at, width);
    append_utf8(text, letter);
  }
  return text;
}

std::optional<std::string> read_bytes(BulkReader& memory, const Layout::Objects& layout, Address address) {
  const Address size = memory.value<Address>(address + layout.size).value_or(UINT64_MAX);
  if (size > kLongestLineTable) return std::nullopt;
  const std::string_view bytes = memory.bytes(address + layout.bytes_data, size);
  return bytes.size() == size ? std::optional(std::string(bytes)) : std::nullopt;
}

/// Pairs of a step in the bytecode and a step in lines (CPython, Objects/lnotab_notes.txt). In 3.9 the line's
/// step comes after the bytecode's, and in 3.10 before it.
std::int64_t line_from_pairs(const Code& code, bool line_steps_first, std::int64_t offset) {
  constexpr std::int8_t kNoLine = -128;
  std::int64_t line = code.first_line;
  std::int64_t reached = 0;
  for (ByteReader table(code.line_table); table.rest().size() >= 2 && reached <= offset;) {
    reached += table.read<std::uint8_t>();
    const auto step = table.read<std::int8_t>();
    if (line_steps_first ? step != kNoLine : reached <= offset) line += step;
  }
  return line;
}

/// Entries that each start with the only byte that has its top bit set (CPython,
/// InternalDocs/code_objects.md, "Format of the locations table").
std::int64_t line_from_locations(const Code& code, std::int64_t offset) {
  const std::string& table = code.line_table;
  const auto signed_number_at = [&](std::size_t at) {
    std::int64_t number = 0;
    for (int shift = 0; shift < 36 && at < table.size(); shift += 6) {
      number |= std::int64_t{table[at] & 63} << shift;
      if ((table[at++] & 64) == 0) break;
    }
    return (number & 1) != 0 ? -(number >> 1) : number >> 1;
  };
  std::int64_t line = code.first_line;
  std::int64_t reached = 0;
  for (std::size_t at = 0; at < table.size() && reached <= offset; ++at) {
    const auto first = static_cast<unsigned char>(table[at]);
    if (first < 0x80) continue;
    const int form = first >> 3 & 15;
    if (form == 11 || form == 12) line += form - 10;
    if (form == 13 || form == 14) line += signed_number_at(at + 1);
    reached += 2 * ((first & 7) + 1);
  }
  return line;
}

}  // namespace

std::uint32_t line_at(const Code& code, Address minor, std::int64_t offset) {
  const std::int64_t line =
      minor >= 11 ? line_from_locations(code, offset) : line_from_pairs(code, minor == 10, offset);
  // A module's first instruction is on line 0.
  return line > 0 && line <= INT32_MAX ? static_cast<std::uint32_t>(line) : code.first_line;
}

std::optional<Code> CodeTable::read(BulkReader& memory, Address address) const {
  const std::string_view object = memory.bytes(address, layout_.code.line_table + sizeof(Address));
  const auto pointer = [&](Address offset) { return value_at<Address>(object, offset).value_or(0); };
  if (object.empty() || pointer(layout_.objects.type) != code_type_) return std::nullopt;
  auto name = read_text(memory, layout_.objects, pointer(layout_.code.name));
  auto file = read_text(memory, layout_.objects, pointer(layout_.code.file));
  auto line_table = read_bytes(memory, layout_.objects, pointer(layout_.code.line_table));
  const std::int32_t first_line = value_at<std::int32_t>(object, layout_.code.first_line).value_or(-1);
  if (!name || !file || !line_table || first_line < 0) return std::nullopt;
  return Code{std::move(*name), std::move(*file), static_cast<std::uint32_t>(first_line),
              std::move(*line_table)};
}

CodeTable::Sighting CodeTable::sight(BulkReader& memory, Address address) {
  History& history = histories_[address];
  // The frames of a recursion are one sighting.
  if (std::exchange(history.pass, memory.pass()) == memory.pass()) return history.last;
  return history.last = sight_afresh(memory, address, history);
}

CodeTable::Sighting CodeTable::sight_afresh(BulkReader& memory, Address address, History& history) {
  if (history.sightings >= kSightingsForTrust && !history.has_changed) return {history.id, true};
  const auto code = read(memory, address);
  if (!code) return {};
  const auto [known, is_new] = ids_.try_emplace(*code, last_id_ + 1);
  if (is_new) entries_[++last_id_].code = *code;
  history.has_changed |= history.id != 0 && history.id != known->second;
  history.id = known->second;
  if (!history.has_changed) ++history.sightings;
  return {history.id};
}

bool CodeTable::check(BulkReader& memory, Address address, std::uint32_t id) {
  const Entry* entry = find(id);
  const bool is_same = entry != nullptr && read(memory, address) == entry->code;
  histories_[address].has_changed |= !is_same;
  return is_same;
}

CodeTable::Entry* CodeTable::find(std::uint32_t id) {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

void CodeTable::forget_if_large() {
  if (entries_.size() + histories_.size() <= 2 * kMostCodes) return;
  histories_.clear();
  ids_.clear();
  entries_.clear();
}

}  // namespace stackshot::python
