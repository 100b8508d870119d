#pragma once

#include <map>

#include "stackshot/modules/module_finder.hpp"
#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// By operator, the lines whose code names it, each as a frame of the reverse pass.
using OperatorUses = std::multimap<std::string, Frame>;

/// Moves the frames in a header that Stan generated to the lines of the model that they came from, and
/// names their functions after the model's blocks. Where it cannot, a note says why and what to do.
OperatorUses map_stan_frames(Recording& recording, const std::map<Id, const LoadedModule*>& modules,
                             const SymbolOptions& options);

}  // namespace stackshot
