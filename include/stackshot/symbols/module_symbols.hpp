#pragma once

#include <optional>
#include <vector>

#include "stackshot/modules/debug_files.hpp"
#include "stackshot/modules/symbol_table.hpp"
#include "stackshot/symbols/debug_info.hpp"
#include "stackshot/unwind/frame_table.hpp"

namespace stackshot {

/// What is at each address of one module, from the best source that it has: DWARF, symbols, or unwind
/// entries.
class ModuleSymbols {
 public:
  /// The module has an ELF file, and outlives this object.
  ModuleSymbols(const LoadedModule& module, const SymbolOptions& options);

  bool has_lines() const { return has_dwarf(dwarf_file()); }

  /// Innermost first, and never empty. All but the last are inlined.
  std::vector<SourceFrame> frames_at(Address address);

  /// Frees what has been read of the DWARF, which grows with each unit that an address falls in.
  void forget_units() { debug_info_.reset(); }

 private:
  const ElfFile& dwarf_file() const { return files_.separate ? *files_.separate : elf_; }
  void name_by_symbols(SourceFrame& outermost, Address address);
  const SymbolTable& symbol_table();

  const ElfFile& elf_;
  DebugFiles files_;
  std::optional<DebugInfo> debug_info_;
  std::optional<SymbolTable> symbol_table_;
  std::optional<FrameTable> frame_table_;
};

}  // namespace stackshot
