#pragma once

#include <map>

#include "stackshot/modules/module_finder.hpp"
#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/process/remarks.hpp"
#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// A path with the first --source-map that fits it applied.
std::string map_source_path(const std::string& path, const SymbolOptions& options);

/// Reads the text of each file that has none yet, and adds a note on those that are withheld. `modules` has
/// each module by its id. A file that is in `doors` is read through that one, and not through its modules'.
void add_sources(Recording& recording, const std::map<Id, const LoadedModule*>& modules,
                 const Remarks& remarks, const SymbolOptions& options,
                 const std::map<Id, ReadingDoor>& doors = {});

bool is_note_on_withheld_source(std::string_view note);

}  // namespace stackshot
