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
DebugFiles find_by_build_id(const LoadedModule& module, const std::string& build_id,
                            const SymbolOptions& options);

/// The symbols that MiniDebugInfo keeps in a stripped file, or null.
std::unique_ptr<ElfFile> mini_debug_file(const ElfFile& file);

bool has_dwarf(const ElfFile& file);

/// What is at a path in one root.
struct FoundElf {
  std::unique_ptr<ElfFile> file;
  std::string fault;  // Why there is no file, as the rest of a sentence about it.
  std::string real_path;
  bool is_outside = false;  // It is the host's, for a process with another root.
};

/// The chooser's own root comes first. Empty where nothing is there.
std::vector<FoundElf> open_elf_files(const ReadingDoor& door, const std::string& path);

}  // namespace stackshot
