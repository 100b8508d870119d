#pragma once

// The printing half of the commands that also sample.

#include <string>
#include <vector>

#include "stackshot/cli/command.hpp"
#include "stackshot/recording/recording.hpp"

namespace stackshot::cli {

/// --json and the selection's options, for `report`, `record` and `dump`.
std::vector<OptionGroup> report_options();

/// Throws the UsageError that rendering would, so that it comes before any sampling.
void check_report_options(const Arguments& arguments);

/// `for_terminal` asks for the width and colour of standard output's terminal.
std::string render_report(const Recording& recording, const Arguments& arguments,
                          const std::string& recording_path, bool for_terminal);

/// A recording of one instant, for standard output. The start of a long one is printed at once, and the rest
/// is returned.
std::string render_dump(const Recording& recording, const Arguments& arguments);

}  // namespace stackshot::cli
