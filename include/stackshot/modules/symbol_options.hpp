#pragma once

#include <string>
#include <utility>
#include <vector>

namespace stackshot {

struct SymbolOptions {
  std::vector<std::string> debug_folders;
  std::vector<std::pair<std::string, std::string>> source_maps;  // A path's old start, and its new one.
  bool debuginfod = false;
  bool source = true;  // Keep the source lines around each site.
};

}  // namespace stackshot
