#pragma once

#include <map>
#include <optional>
#include <vector>

#include "stackshot/debuginfo/debug_info.hpp"
#include "stackshot/modules/debug_files.hpp"
#include "stackshot/modules/symbol_table.hpp"
#include "stackshot/symbols/cython.hpp"
#include "stackshot/unwind/frame_table.hpp"

namespace stackshot {

/// What is at each address of one module, from the best source that it has: DWARF, symbols, or unwind
/// entries.
class ModuleSymbols {
 public:
  /// The module has an ELF file, and outlives this object.
  ModuleSymbols(const LoadedModule& module, SymbolOptions options);

  bool has_lines() const { return options_.debug_info && has_dwarf(files_.with_dwarf(module_)); }

  /// Innermost first, and never empty. All but the last are inlined.
  std::vector<SourceFrame> frames_at(Address address);

  /// Where a linker or a compiler has folded identical functions into this code, a symbol for each.
  std::span<const std::string_view> functions_sharing(Address address);
  /// The frames at an address as one of those would have them.
  std::vector<SourceFrame> frames_as(std::string_view symbol, Address address);
  /// The function that the source calls at an address inside a call. It has no name where that is unknown.
  SourceFrame callee_at(Address address);

  /// What a reader of the report should know of the debug information that was asked for so far.
  std::vector<std::string> notes() const;

  const CythonCode& cython() const { return cython_; }

  /// Frees what has been read of the DWARF, which grows with each unit that an address falls in.
  void forget_units() { debug_info_.reset(); }

  /// Null where the module has none.
  DebugInfo* debug_info();
  const SymbolTable& symbol_table();
  FrameTable& frame_table() { return frame_table_ ? *frame_table_ : frame_table_.emplace(*module_.elf); }

 private:
  void name_by_symbols(SourceFrame& outermost, Address address);
  void restore_scope(SourceFrame& outermost, Address address);
  std::vector<std::string_view> find_sharers(Address start);

  const LoadedModule& module_;
  SymbolOptions options_;
  CythonCode cython_{module_, options_};
  DebugFiles files_;
  bool linker_can_fold_;
  std::unique_ptr<ElfFile> mini_;
  std::optional<DebugInfo> debug_info_;
  std::optional<SymbolTable> symbol_table_;
  std::optional<FrameTable> frame_table_;
  std::map<Address, std::vector<std::string_view>> sharers_;
};

/// Whether a note says that a module's names or lines could not be had, so that it goes once they are.
bool is_note_on_symbols(std::string_view note, const std::string& module_path);

}  // namespace stackshot
