#pragma once

// Many files as one recording.

#include <cstddef>
#include <string>
#include <vector>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// A recording, and a count of the files that were first written for it. The count is saved as numbers and
/// not as a note, so that it adds up over merges of merges.
struct Merged {
  Recording recording;
  std::size_t files = 1;
  std::size_t unreadable = 0;

  /// With notes on the unreadable ones, and on ranks that seem to be of different runs.
  Recording for_reading() &&;
};

/// Reads on every processor, and gives the same result on any number. Among several files, one that cannot be
/// read is left out with a warning, as is a window that an earlier file has too. Throws Error where none can
/// be read.
Merged merge_files(const std::vector<std::string>& paths);

/// Throws Error, also where the file would be too large to read again.
void save(const Merged& merged, const std::string& path);

}  // namespace stackshot
