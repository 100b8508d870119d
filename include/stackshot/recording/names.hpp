#pragma once

// How recordings are named, and found by their names.

#include <string>
#include <string_view>
#include <vector>

namespace stackshot {

/// ".shot", ".shot.zst" or ".zst", where the name ends so. Otherwise empty.
std::string_view recording_ending(std::string_view name);

/// Whether it ends in .shot or .shot.zst. Other files end in .zst too.
bool is_recording_name(std::string_view name);

/// Whether a recording of this name is saved compressed.
bool is_compressed_name(std::string_view name);

/// The names of the recordings that lie directly in a folder, in the order of their bytes. Throws Error.
std::vector<std::string> recordings_in(const std::string& folder);

/// The paths, with each folder replaced by the recordings in it. Throws Error where they hold none at all.
std::vector<std::string> expand_folders(const std::vector<std::string>& paths);

}  // namespace stackshot
