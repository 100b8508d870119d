#pragma once

// A core has its programs' paths and not their code. By now another build may be at such a path.

#include <elf.h>

#include <span>
#include <string>
#include <vector>

#include "stackshot/process/core/core_file.hpp"

namespace stackshot {

/// Where the user says that files are now. Each may be empty.
struct FilePlaces {
  std::string program;
  std::string sysroot;
};

/// A file that a process had mapped.
struct MappedFile {
  std::string path;     // What its module is called: `found`, but without any sysroot.
  std::string found;    // Where the door has the same build now, or empty.
  std::string problem;  // A sentence, where it is missing, rebuilt or not certainly the same.
  dev_t device = 0;     // These three are of the file that was found.
  ino_t inode = 0;
  std::vector<Elf64_Phdr> segments;

  /// Whether a mapping from this offset may hold code.
  bool has_code_at(std::uint64_t offset, Address page_size) const;
};

/// `mappings` are all those of one file. `core_path` tells of one more folder to look in.
MappedFile find_mapped_file(const CoreFile& core, const std::string& core_path,
                            std::span<const Mapping> mappings, const FilePlaces& places,
                            const ReadingDoor& door, bool is_program);

}  // namespace stackshot
