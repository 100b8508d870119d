#pragma once

// One unit's DWARF line table (DWARF 5, section 6.2). libdw decodes and sorts a whole table to answer one
// question, and mixes the rows of code that the linker discarded in among those of real code. This keeps only
// a place to resume from every few hundred rows.

#include <optional>
#include <string>
#include <vector>

#include "stackshot/support/bytes.hpp"

namespace stackshot {

struct LineSections {
  std::string_view lines;         // .debug_line
  std::string_view line_strings;  // .debug_line_str
  std::string_view strings;       // .debug_str
};

struct LineRow {
  Address address = 0;
  std::uint64_t file = 1;
  std::uint32_t line = 1;
  bool ends_prologue = false;
};

class LineTable {
 public:
  /// `code` is where the module's code lies. Rows for other addresses describe discarded code.
  LineTable(const LineSections& sections, std::uint64_t offset, std::string compile_folder,
            AddressRange code);

  /// As the compiler wrote it. Empty where there is no such file.
  std::string path(std::uint64_t file) const;
  /// False where its header is damaged or of an unknown version.
  bool is_readable() const { return is_readable_; }
  /// One row, or none. Where a linker has folded functions into one, a row for each.
  std::vector<LineRow> rows_at(Address address);
  /// The rows that start in a piece of one function.
  std::vector<LineRow> rows_in(AddressRange range);

 private:
  struct Entry {
    std::string_view name;
    std::uint64_t folder = 0;
  };
  struct Cursor {
    ByteReader program;
    LineRow row;
    bool ends_sequence = false;
  };
  struct Stretch {
    AddressRange range;
    Cursor start;
  };

  void read_old_entries(ByteReader& header);
  void read_entries(ByteReader& header, const LineSections& sections, std::vector<Entry>& entries) const;
  std::uint64_t read_offset(ByteReader& reader) const;
  /// Runs the program to its next row. False at its end.
  bool advance(Cursor& cursor) const;
  void index_stretches();
  LineRow row_in(const Stretch& stretch, Address address) const;

  std::string compile_folder_;
  AddressRange code_;
  bool is_readable_ = false;
  bool is_64_bit_ = false;
  std::uint8_t instruction_size_ = 1;
  std::int8_t line_base_ = 0;
  std::uint8_t line_range_ = 0;
  std::string_view operand_counts_;
  std::vector<Entry> folders_;
  std::vector<Entry> files_;
  std::string_view program_;
  std::optional<std::vector<Stretch>> stretches_;
  std::vector<Stretch> repeats_;  // Those of a sequence that starts where an earlier one does.
};

}  // namespace stackshot
