#pragma once

// What every command that reads samples shares: the choice of files, and of what counts in them.

#include <string>
#include <string_view>
#include <vector>

#include "stackshot/analysis/profile/selection.hpp"
#include "stackshot/cli/command.hpp"
#include "stackshot/recording/recording.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot::cli {

/// "Choosing what counts", with --all, --full-names and --top.
OptionGroup selection_options();
Option json_option();

/// Throws UsageError.
Selection selection_from(const Arguments& arguments);

/// Throws UsageError for --by process or thread, in a command that ranks only code.
void refuse_owner(const Selection& selection, std::string_view command);

/// --all and --top, and for standard output as a terminal its width and colour. Throws UsageError.
TextStyle text_style_from(const Arguments& arguments, bool for_terminal);
/// For standard output, to which a long text spills.
TextStyle text_style_from(const Arguments& arguments);

/// The files themselves, or with none the newest recording in the current folder, which standard error names.
std::vector<std::string> recording_paths(const std::vector<std::string>& files);

inline constexpr const char* kHowToGetSeconds =
    "Record one job from start to end with `stackshot -- COMMAND`, or a piece of its work with --signals.";

/// Reads recording_paths(files) as one. Among several, one that cannot be read is left out with a warning.
Recording load_recordings(const std::vector<std::string>& files);

}  // namespace stackshot::cli
