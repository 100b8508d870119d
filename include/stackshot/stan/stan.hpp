#pragma once

#include <span>

#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/runtimes/observation.hpp"

namespace stackshot {

std::unique_ptr<Runtime> find_stan_tape(AddressSpace& space, const PlacedModule& module);

/// Gives a Stan model's frames their model lines, and its reverse pass those lines as frames. `modules` has
/// each module that is at hand by its id.
void add_stan_lines(Recording& recording, std::span<const Observation> observations,
                    const std::map<Id, const LoadedModule*>& modules, const SymbolOptions& options);

}  // namespace stackshot
