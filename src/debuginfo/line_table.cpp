#include "stackshot/debuginfo/line_table.hpp"

#include <dwarf.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "stackshot/support/ranges.hpp"

namespace stackshot {
namespace {

constexpr int kRowsInStretch = 256;
constexpr std::uint32_t kMarks64Bits = 0xffffffff;

std::string_view string_at(std::string_view strings, std::uint64_t offset) {
  return ByteReader(slice(strings, offset)).c_string();
}

}  // namespace

LineTable::LineTable(const LineSections& sections, std::uint64_t offset, std::string compile_folder,
                     AddressRange code)
    : compile_folder_(std::move(compile_folder)), code_(code) {
  ByteReader section(slice(sections.lines, offset));
  const auto length = section.read<std::uint32_t>();
  is_64_bit_ = length == kMarks64Bits;
  ByteReader unit(section.take(is_64_bit_ ? section.read<std::uint64_t>() : length));
  const auto version = unit.read<std::uint16_t>();
  if (version < 2 || version > 5) return;
  if (version == 5) unit.take(2);  // The sizes of an address and a segment.
  ByteReader header(unit.take(read_offset(unit)));
  instruction_size_ = header.read<std::uint8_t>();
  header.take(version >= 4 ? 2 : 1);  // Operations in an instruction, and whether rows start as statements.
  line_base_ = header.read<std::int8_t>();
  line_range_ = header.read<std::uint8_t>();
  operand_counts_ = header.take(header.read<std::uint8_t>() - 1U);
  if (header.ok() && line_range_ != 0) program_ = unit.rest();
  if (version == 5) {
    read_entries(header, sections, folders_);
    read_entries(header, sections, files_);
  } else {
    read_old_entries(header);
  }
  is_readable_ = header.ok() && line_range_ != 0;
}

std::uint64_t LineTable::read_offset(ByteReader& reader) const {
  return is_64_bit_ ? reader.read<std::uint64_t>() : reader.read<std::uint32_t>();
}

void LineTable::read_old_entries(ByteReader& header) {
  // Before DWARF 5 both lists count from 1.
  folders_.emplace_back();
  files_.emplace_back();
  for (std::string_view name; !(name = header.c_string()).empty();) folders_.push_back({name});
  for (std::string_view name; !(name = header.c_string()).empty();) {
    files_.push_back({name, header.uleb128()});
    header.uleb128();  // Time.
    header.uleb128();  // Size.
  }
}

void LineTable::read_entries(ByteReader& header, const LineSections& sections,
                             std::vector<Entry>& entries) const {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> columns(header.read<std::uint8_t>());
  for (auto& [content, form] : columns) {
    content = header.uleb128();
    form = header.uleb128();
  }
  for (std::uint64_t left = header.uleb128(); left > 0 && !columns.empty() && header.ok(); --left) {
    Entry entry;
    for (const auto& [content, form] : columns) {
      std::string_view text;
      std::uint64_t number = 0;
      switch (form) {
        case DW_FORM_string:
          text = header.c_string();
          break;
        case DW_FORM_line_strp:
          text = string_at(sections.line_strings, read_offset(header));
          break;
        case DW_FORM_strp:
          text = string_at(sections.strings, read_offset(header));
          break;
        case DW_FORM_udata:
          number = header.uleb128();
          break;
        case DW_FORM_data1:
          number = header.read<std::uint8_t>();
          break;
        case DW_FORM_data2:
          number = header.read<std::uint16_t>();
          break;
        case DW_FORM_data4:
          number = header.read<std::uint32_t>();
          break;
        case DW_FORM_data8:
          number = header.read<std::uint64_t>();
          break;
        case DW_FORM_data16:
          header.take(16);
          break;
        case DW_FORM_block:
          header.take(header.uleb128());
          break;
        default:
          header.fail();
      }
      if (content == DW_LNCT_path) entry.name = text;
      if (content == DW_LNCT_directory_index) entry.folder = number;
    }
    if (header.ok()) entries.push_back(entry);
  }
}

std::string LineTable::path(std::uint64_t file) const {
  if (file >= files_.size() || files_[file].name.empty() || files_[file].folder >= folders_.size()) return {};
  // In DWARF 5 the first folder is the one compiled in, and so counts from no other.
  const std::string_view folder = folders_[files_[file].folder].name;
  const std::string_view first = folders_[0].name;
  std::filesystem::path path = first.empty() || compile_folder_.starts_with('/') ? compile_folder_ : first;
  if (files_[file].folder != 0 || first != path.native()) path /= folder;
  return path / files_[file].name;
}

bool LineTable::advance(Cursor& cursor) const {
  ByteReader& program = cursor.program;
  LineRow& row = cursor.row;
  if (std::exchange(cursor.ends_sequence, false)) row = {};
  row.ends_prologue = false;
  const std::size_t first_special = operand_counts_.size() + 1;
  while (!program.rest().empty()) {
    const auto opcode = program.read<std::uint8_t>();
    if (opcode >= first_special) {
      row.address += (opcode - first_special) / line_range_ * instruction_size_;
      row.line +=
          static_cast<std::uint32_t>(line_base_ + static_cast<int>((opcode - first_special) % line_range_));
      return true;
    }
    switch (opcode) {
      case 0: {
        ByteReader extended(program.take(program.uleb128()));
        const auto operation = extended.read<std::uint8_t>();
        if (operation == DW_LNE_set_address) row.address = extended.read<Address>();
        cursor.ends_sequence = operation == DW_LNE_end_sequence;
        if (cursor.ends_sequence) return true;
        break;
      }
      case DW_LNS_copy:
        return true;
      case DW_LNS_advance_pc:
        row.address += program.uleb128() * instruction_size_;
        break;
      case DW_LNS_advance_line:
        row.line += static_cast<std::uint32_t>(program.sleb128());
        break;
      case DW_LNS_set_file:
        row.file = program.uleb128();
        break;
      case DW_LNS_set_prologue_end:
        row.ends_prologue = true;
        break;
      case DW_LNS_const_add_pc:
        row.address += (255 - first_special) / line_range_ * instruction_size_;
        break;
      case DW_LNS_fixed_advance_pc:
        row.address += program.read<std::uint16_t>();
        break;
      default:
        for (auto left = static_cast<std::uint8_t>(operand_counts_[opcode - 1U]); left > 0; --left)
          program.uleb128();
    }
  }
  return false;
}

void LineTable::index_stretches() {
  auto& stretches = stretches_.emplace();
  Cursor cursor{ByteReader(program_)};
  std::set<Address> starts;
  while (advance(cursor)) {
    const bool is_kept = code_.contains(cursor.row.address);
    auto& list = starts.insert(cursor.row.address).second ? stretches : repeats_;
    while (!cursor.ends_sequence) {
      const Cursor start = cursor;
      for (int rows = 0; rows < kRowsInStretch && !cursor.ends_sequence; ++rows) {
        if (!advance(cursor)) cursor.ends_sequence = true;
      }
      if (is_kept && start.row.address < cursor.row.address) {
        list.push_back({{start.row.address, cursor.row.address}, start});
      }
    }
  }
  sort_by_range(stretches);
}

LineRow LineTable::row_in(const Stretch& stretch, Address address) const {
  Cursor cursor = stretch.start;
  LineRow row = cursor.row;
  while (advance(cursor) && !cursor.ends_sequence && cursor.row.address <= address) row = cursor.row;
  return row;
}

std::vector<LineRow> LineTable::rows_at(Address address) {
  if (!stretches_) index_stretches();
  std::vector<LineRow> rows;
  if (const Stretch* stretch = find_by_range(*stretches_, address)) rows.push_back(row_in(*stretch, address));
  for (const Stretch& stretch : repeats_) {
    if (stretch.range.contains(address)) rows.push_back(row_in(stretch, address));
  }
  return rows;
}

std::vector<LineRow> LineTable::rows_in(AddressRange range) {
  if (!stretches_) index_stretches();
  const Stretch* stretch = find_by_range(*stretches_, range.start);
  if (stretch == nullptr) return {};
  std::vector<LineRow> rows;
  Cursor cursor = stretch->start;
  do {
    if (range.contains(cursor.row.address)) rows.push_back(cursor.row);
  } while (advance(cursor) && !cursor.ends_sequence && cursor.row.address < range.end);
  return rows;
}

}  // namespace stackshot
