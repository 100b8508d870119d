#pragma once

#include <string>
#include <vector>

#include "stackshot/cli/command.hpp"

namespace stackshot::cli {

Command record_command();
Command dump_command();

Command report_command();
Command samples_command();
Command callers_command();
Command annotate_command();
Command diff_command();
Command scale_command();
Command symbolize_command();
Command merge_command();

Command export_command();
Command top_command();

/// For each command that makes or exports a recording.
Option command_lines_option();

/// In the order that help lists them.
std::vector<Command> all_commands();

/// Runs a command line, given without the program's name, and gives the exit status.
int run(std::vector<std::string> words);

}  // namespace stackshot::cli
