#include "stackshot/runtimes/python/code.hpp"

#include <utility>

#include "stackshot/knowledge/scripts.hpp"

namespace stackshot::python {
namespace {

/// Pieces of code that take turns at one address are all but sure to show that within so many sightings.
constexpr int kSightingsForTrust = 12;
constexpr std::size_t kMostCodes = 50'000;
constexpr Address kLongestText = 4096;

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

CodeTable::CodeTable(const Objects& objects, Address code_type) : objects_(&objects), code_type_(code_type) {
  // Its patterns are compiled now, and not while a thread waits for us.
  python_library_module("a.py");
}

std::optional<Code> CodeTable::read(Address address) const {
  const Layout& layout = objects_->layout();
  const std::string_view object = objects_->memory().bytes(address, layout.code.line_table + sizeof(Address));
  const auto pointer = [&](Address offset) { return value_at<Address>(object, offset).value_or(0); };
  const auto number = [&](Address offset) { return value_at<std::uint32_t>(object, offset).value_or(0); };
  if (object.empty() || pointer(layout.objects.type) != code_type_) return std::nullopt;
  auto name = objects_->start_of_text(pointer(layout.code.name), kLongestText);
  auto file = objects_->start_of_text(pointer(layout.code.file), kLongestText);
  auto line_table = objects_->bytes(pointer(layout.code.line_table));
  if (!name || !name->is_whole || !file || !file->is_whole || !line_table ||
      number(layout.code.first_line) > INT32_MAX)
    return std::nullopt;
  return Code{std::move(name->utf8),
              std::move(file->utf8),
              number(layout.code.first_line),
              std::move(*line_table),
              number(layout.details.slot_count),
              number(layout.details.stack_size)};
}

CodeTable::Sighting CodeTable::sight(Address address) {
  History& history = histories_[address];
  // The frames of a recursion are one sighting.
  const std::uint64_t pass = objects_->memory().pass();
  if (std::exchange(history.pass, pass) == pass) return history.last;
  return history.last = sight_afresh(address, history);
}

CodeTable::Sighting CodeTable::sight_afresh(Address address, History& history) {
  if (history.sightings >= kSightingsForTrust && !history.has_changed)
    return {history.known.id, history.known.entry, true};
  const auto code = read(address);
  if (!code) return {};
  const auto [known, is_new] = ids_.try_emplace(*code, last_id_ + 1);
  if (is_new)
    entries_[++last_id_] = {.code = *code, .is_library = python_library_module(code->file).has_value()};
  history.has_changed |= history.known.id != 0 && history.known.id != known->second;
  history.known = {known->second, find(known->second)};
  history.known.entry->address = address;
  if (!history.has_changed) ++history.sightings;
  return history.known;
}

bool CodeTable::check(Address address, std::uint32_t id) {
  const Entry* entry = find(id);
  const bool is_same = entry != nullptr && read(address) == entry->code;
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
