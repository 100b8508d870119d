#pragma once

// The parts of the man page and the shell completions that follow from the table of commands. They are
// generated when stackshot is built, and fill the templates under share/.

#include <string>
#include <vector>

#include "stackshot/cli/command.hpp"

namespace stackshot::manual {

std::string man_commands(const std::vector<cli::Command>& commands);
std::string bash_commands(const std::vector<cli::Command>& commands);
std::string zsh_commands(const std::vector<cli::Command>& commands);

}  // namespace stackshot::manual
