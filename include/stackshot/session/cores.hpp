#pragma once

#include <string>
#include <vector>

#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/process/core/mapped_file.hpp"
#include "stackshot/recording/recording.hpp"

namespace stackshot {

struct CoreReading {
  Recording recording;   // Of one instant, with a process for each core.
  bool is_whole = true;  // False where a file among several was no core. That has been told.
};

/// Throws where none can be read.
CoreReading read_cores(const std::vector<std::string>& paths, const FilePlaces& places,
                       const SymbolOptions& symbols);

}  // namespace stackshot
