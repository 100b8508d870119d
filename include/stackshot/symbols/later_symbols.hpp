#pragma once

#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/recording/recording.hpp"

namespace stackshot {

struct LaterSymbols {
  Recording recording;
  std::vector<std::string> improved;  // The modules that gained names or lines.
  std::size_t sources = 0;            // The files that gained their text.
  std::vector<std::string> problems;  // Sentences on what could not be added.
};

/// Adds the names, lines and source that a saved recording lacks and the files at hand have. It loses
/// nothing.
LaterSymbols add_later_symbols(const Recording& saved, const SymbolOptions& options);

}  // namespace stackshot
