#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stackshot {

struct ProgramOutput {
  std::string out;
  std::string err;
};

/// Runs a program from PATH to its end. Nothing, with errno set, where it cannot be started. There is no exit
/// status, because a sampler that has launched a command reaps every child. The program is ended early once
/// `keep_waiting`, if given, says no.
std::optional<ProgramOutput> run_program(const std::vector<std::string>& command, std::string_view input = {},
                                         const std::function<bool()>& keep_waiting = {});

/// The words as a line that a user can paste into a shell.
std::string shell_line(const std::vector<std::string>& words);

}  // namespace stackshot
