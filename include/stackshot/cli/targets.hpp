#pragma once

// The options of the commands that sample.

#include "stackshot/cli/command.hpp"
#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/sampler/live_sampler.hpp"

namespace stackshot::cli {

/// --pid, --children and --no-stop.
OptionGroup target_options();
/// Throws UsageError unless --pid is given, and no operand is.
TargetProcesses targets_from(const Arguments& arguments);

OptionGroup symbol_options();
SymbolOptions symbols_from(const Arguments& arguments);

}  // namespace stackshot::cli
