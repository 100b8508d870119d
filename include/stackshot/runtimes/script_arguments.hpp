#pragma once

// The way of a script's argument values. An interpreter frees an object at once, so its reader describes them
// while the thread is still. They stay out of the raw stack, which all samples with the same frames share.

#include <vector>

#include "stackshot/runtimes/runtime.hpp"

namespace stackshot {

/// In one snapshot, from the innermost frame outwards.
inline constexpr std::size_t kMostFramesWithArguments = 128;
inline constexpr std::size_t kMostScriptArguments = 512;
/// Of a string's bytes, how many are shown.
inline constexpr std::size_t kLongestScriptString = 120;

/// A string between quotes, with escapes. `is_whole` is false where these are only its first bytes.
std::string quoted_string(std::string_view bytes, char quote, bool is_whole = true);

/// In the pause. `key` is that of the reader's records, and each level is whatever the reader likes.
void leave_arguments(Snapshot& snapshot, Address key, const std::vector<Argument>& arguments);
std::vector<Argument> arguments_left(const Snapshot& snapshot, Address key);

/// After the release, before add_script_frames(). Each level is now an index into `frames`.
void keep_script_arguments(const std::vector<ScriptFrame>& frames, std::vector<Argument> arguments,
                           Findings& findings, Remarks& remarks);

/// Those that were kept, each with the level of its frame in the sample's stack.
std::vector<Argument> script_arguments_in(const Findings& findings, const Recording& recording,
                                          const Stack& stack);

}  // namespace stackshot
