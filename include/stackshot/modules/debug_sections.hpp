#pragma once

#include <map>
#include <string>

#include "stackshot/modules/elf_file.hpp"

namespace stackshot {

/// A file's sections, decompressed. libelf would do that in a handle that threads cannot share, and knows
/// zstd only from 0.189.
class DebugSections {
 public:
  /// The file outlives this object.
  explicit DebugSections(const ElfFile& file) : file_(&file) {}

  /// Valid while this object lives. Sections of one name are joined, as a linker would join them. Empty where
  /// there is none, or it cannot be read.
  std::string_view get(const std::string& name);

  /// Why a section that is there could not be read, or nothing.
  const std::string& failure() const { return failure_; }

 private:
  const ElfFile* file_;
  std::map<std::string, std::string> copies_;
  std::string failure_;
};

}  // namespace stackshot
