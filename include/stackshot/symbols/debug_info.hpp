#pragma once

#include <memory>
#include <vector>

#include "stackshot/modules/elf_file.hpp"
#include "stackshot/symbols/source_frame.hpp"

namespace stackshot {

/// One module's DWARF. A unit is read only once an address falls in it.
class DebugInfo {
 public:
  /// `shared` is the file that dwz moved common entries to, or null. Both outlive this object.
  DebugInfo(const ElfFile& file, const ElfFile* shared);
  DebugInfo(const DebugInfo&) = delete;
  ~DebugInfo();

  /// Innermost first. Where only a line is known, one frame with no name; where nothing is, none.
  std::vector<SourceFrame> frames_at(Address address);

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace stackshot
