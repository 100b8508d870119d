#pragma once

// No pattern finds every secret. So a command line keeps only what tells processes apart and is known to be
// harmless: the program, a script or module, the names of options, numbers, and the names of files that
// exist.

#include <atomic>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

class ReadingDoor;

/// --command-lines, which holds for every process that a command meets.
inline std::atomic<bool> keeps_command_lines = false;

/// The words, with `…` for all the rest.
std::vector<std::string> harmless_words(const std::vector<std::string>& words,
                                        const std::function<bool(const std::string&)>& names_file);

/// Python or R that was given on a command line or typed at a prompt. Its strings and comments become `…`,
/// and every line keeps its number.
std::string screened_code(std::string_view code);

/// `folder` is where its relative paths count from.
void screen_command_line(Process& process, const ReadingDoor& door, const std::string& folder);
/// For a saved recording that is passed on in another file.
void screen_command_lines(Recording& recording);

}  // namespace stackshot
