#pragma once

#include <string>
#include <utility>
#include <vector>

namespace stackshot {

struct SymbolOptions {
  std::vector<std::string> debug_folders;
  std::vector<std::pair<std::string, std::string>> source_maps;  // A path's old start, and its new one.
  bool debuginfod = false;
  bool source = true;      // Keep the source lines around each site.
  bool arguments = false;  // Keep the values of arguments.
  bool debug_info = true;  // Without it there are only the names in each module's own symbol table.
  std::string stanc;       // The compiler that makes a Stan model's header again, where the user named one.
};

}  // namespace stackshot
