#pragma once

#include <map>

#include "stackshot/modules/module_finder.hpp"
#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/process/remarks.hpp"
#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// A path with the first --source-map that fits it applied.
std::string map_source_path(const std::string& path, const SymbolOptions& options);

/// Reads the text of each file that has none yet. `modules` has each module by its id.
void add_sources(Recording& recording, const std::map<Id, const LoadedModule*>& modules,
                 const Remarks& remarks, const SymbolOptions& options);

}  // namespace stackshot
