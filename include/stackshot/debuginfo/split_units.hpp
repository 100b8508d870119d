#pragma once

// Split DWARF: a module keeps a skeleton of each unit, whose entries are in a .dwo file, an object file or a
// package. DWARF 5, section 3.1.2.

#include <list>
#include <optional>

#include "stackshot/debuginfo/dwarf_image.hpp"
#include "stackshot/modules/debug_files.hpp"
#include "stackshot/modules/debug_sections.hpp"

namespace stackshot {

/// The file that a skeleton names. Empty for any other unit.
std::string_view split_file_of(Dwarf_CU* unit);

class SplitUnits {
 public:
  /// All outlive this object. `sections` are those beside the skeletons.
  SplitUnits(const LoadedModule& module, const DebugFiles& files, DebugSections& sections,
             const SymbolOptions& options)
      : module_(module), files_(files), sections_(sections), options_(options) {}

  /// The unit with a skeleton's entries. Null, with the reason in `problem`, where no file proves by its ID
  /// to hold them.
  Dwarf_CU* open(Dwarf_CU* skeleton, std::string& problem);

 private:
  struct Package {
    std::string path;
    std::unique_ptr<ElfFile> file;
    DebugSections sections{*file};
  };
  struct Link {
    std::string abbreviations;
    std::string skeleton;
    std::optional<DwarfImage> image;
  };

  void open_packages();
  std::vector<std::string> places_of(Dwarf_CU* skeleton) const;
  Dwarf_CU* join(Dwarf_CU* skeleton, const SectionBytes& split);

  const LoadedModule& module_;
  const DebugFiles& files_;
  DebugSections& sections_;
  const SymbolOptions& options_;
  std::optional<std::list<Package>> packages_;
  std::string package_problem_;
  std::list<Link> links_;
};

}  // namespace stackshot
