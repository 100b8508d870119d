#pragma once

#include <vector>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// The levels of a stack that one frame of the machine's gave: its inlined calls, then its function.
struct MachineFrame {
  std::size_t start = 0;
  std::size_t end = 0;
};

/// Innermost first. A script's frames and a reverse pass's lines are in none.
inline std::vector<MachineFrame> machine_frames(const Recording& recording, const Stack& stack) {
  std::vector<MachineFrame> found;
  for (std::size_t level = 0, start = 0; level < stack.frames.size(); ++level) {
    const Frame& frame = recording.frames[stack.frames[level]];
    const Language language = recording.functions[frame.function].language;
    const bool is_added =
        frame.role == FrameRole::reverse || language == Language::python || language == Language::r;
    if (!is_added && frame.inlined) continue;
    if (!is_added) found.push_back({start, level + 1});
    start = level + 1;
  }
  return found;
}

}  // namespace stackshot
