#pragma once

// Finding a module's debug information where it is not in the module. Every candidate must prove, by build ID
// or checksum, that it belongs. Any thread may call these.

#include <memory>
#include <string>
#include <vector>

#include "stackshot/modules/module_finder.hpp"
#include "stackshot/modules/symbol_options.hpp"

namespace stackshot {

struct DebugFiles {
  std::unique_ptr<ElfFile> separate;  // By build ID, debug link or debuginfod.
  std::unique_ptr<ElfFile> shared;    // dwz's common file.
  std::string path;                   // Of the file with the DWARF: the separate one, or else the module.
  std::string problem;                // Why a file that is there, or is needed, is not among these.
  std::string server_failure;         // Why debuginfod gave no answer.

  const ElfFile& with_dwarf(const LoadedModule& module) const { return separate ? *separate : *module.elf; }
};

/// For a module that has an ELF file.
DebugFiles find_debug_files(const LoadedModule& module, const SymbolOptions& options);

/// For a module of which only the path and the build ID are known. The result is in `separate`.
DebugFiles find_by_build_id(const std::string& path, const std::string& build_id,
                            const SymbolOptions& options);

/// The symbols that MiniDebugInfo keeps in a stripped file, or null.
std::unique_ptr<ElfFile> mini_debug_file(const ElfFile& file);

bool has_dwarf(const ElfFile& file);

/// Why ElfFile::open fails for a path, as the rest of a sentence about it. Empty where nothing is there.
std::string why_unopened(const std::string& path);

}  // namespace stackshot
