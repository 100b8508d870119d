#pragma once

// The .shot file. docs/recording-format.md is its specification.

#include <string>
#include <string_view>

#include "stackshot/recording/recording.hpp"
#include "stackshot/support/writing_door.hpp"

namespace stackshot {

inline constexpr int kFormatVersion = 3;

std::string serialize(const Recording& recording);

/// Checks every index and range, so that no reader of the result has to. Throws Error, naming `origin`.
Recording parse_recording(std::string_view text, const std::string& origin);

/// A recording's name that we chose, where the user gave none.
OutputName chosen_recording_name(std::string path);

/// Throws where saving would destroy a file that is neither a recording nor named like one.
void check_replaceable(const std::string& path);
void save(const Recording& recording, const OutputName& name);
/// Waits where a sampler is saving this file.
Recording load(const std::string& path);

}  // namespace stackshot
