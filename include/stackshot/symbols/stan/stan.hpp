#pragma once

#include <span>

#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/symbols/observation.hpp"

namespace stackshot {

/// Gives a Stan model's frames their model lines, and its reverse pass those lines as frames. `modules` has
/// each module that is at hand by its id.
void add_stan_lines(Recording& recording, std::span<const Observation> observations,
                    const std::map<Id, const LoadedModule*>& modules, const SymbolOptions& options);

}  // namespace stackshot
