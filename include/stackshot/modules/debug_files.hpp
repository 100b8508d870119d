#pragma once

// Finding a module's debug information where it is not in the module. Every candidate must prove, by build ID
// or checksum, that it belongs.

#include <memory>
#include <string>

#include "stackshot/modules/module_finder.hpp"
#include "stackshot/modules/symbol_options.hpp"

namespace stackshot {

struct DebugFiles {
  std::unique_ptr<ElfFile> separate;  // By build ID, debug link or debuginfod.
  std::unique_ptr<ElfFile> shared;    // dwz's common file.
  std::unique_ptr<ElfFile> mini;      // MiniDebugInfo: symbols only.
};

/// For a module that has an ELF file.
DebugFiles find_debug_files(const LoadedModule& module, const SymbolOptions& options);

bool has_dwarf(const ElfFile& file);

}  // namespace stackshot
