#pragma once

// Common reasons for slow code, each known by what it puts on the stack.

#include <optional>
#include <string_view>
#include <vector>

#include "stackshot/support/pattern.hpp"

namespace stackshot {

/// A frame is matched as "PATH!FUNCTION", with its module's path or its script's, and its plain name. Only
/// samples of running threads count. The cause's line is the user's nearest outside the first of `frames`.
struct KnownCause {
  std::string_view what;    // Follows "40% of the time goes to".
  std::string_view remedy;  // Whole sentences.

  /// From the outside in, with any others between. With none, the user's line is itself the innermost frame.
  std::vector<Pattern> frames;
  /// A frame inside those that some of the samples must have, where they alone have innocent uses too.
  std::optional<Pattern> witness;
  std::optional<Pattern> line;    // Matched as "PATH: TEXT", so the text must be known.
  std::optional<Pattern> unless;  // The same, for a line that is innocent.

  bool is_direct = false;         // The user's line itself calls the first of `frames`.
  bool is_repeated = false;       // The line is proven to be run again and again.
  bool fills_line = false;        // Nearly all of the line's time has these frames.
  bool feeds_itself = false;      // The line assigns to a name that it also reads, or its text is unknown.
  bool is_small_file_io = false;  // The sample is in a system call that moves a few bytes of a file.
  bool has_callbacks = false;     // The user's code that it calls is a part of the cost.
};

const std::vector<KnownCause>& known_causes();

/// Whether a line of source has the form `x = ... x ...`.
bool assigns_from_itself(std::string_view line);

}  // namespace stackshot
