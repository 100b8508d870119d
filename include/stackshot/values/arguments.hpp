#pragma once

// The values of arguments: read beside each walk, and put in their samples once the stacks have names.

#include <functional>
#include <span>

#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/runtimes/observation.hpp"

namespace stackshot {

/// Its readers share what they learn of each module, so one thread at a time may use them.
RuntimeFinder argument_finder(const SymbolOptions& options);

/// `is_ambiguous` says where the code is that of several functions, whose parameters may differ.
void add_arguments(Recording& recording, std::span<const Observation> observations,
                   const std::function<bool(const RawFrame&)>& is_ambiguous);

namespace values {

/// One function's arguments. Their level is not yet set.
struct ScopeValues {
  RawFrame frame;
  std::size_t frame_level = 0;  // In the raw stack.
  std::size_t depth = 0;        // 0 for the function that has the frame, and more for those inlined into it.
  std::size_t depths = 0;
  std::vector<Argument> arguments;
};

/// What one module's reader leaves in Findings::details.
using ModuleValues = std::shared_ptr<const std::vector<ScopeValues>>;

}  // namespace values
}  // namespace stackshot
