#pragma once

// Stan's forward pass pushes an entry on a tape for each operation, and its reverse pass calls each entry's
// chain(), from the last to the first. These are the pieces of that tape that one snapshot shows.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/support/bytes.hpp"

namespace stackshot {

struct TapeEntry {
  Address vtable = 0;
  std::int64_t stride = 0;  // Bytes from the entry before it, which grow with the size of its operands.
};

/// A point between two entries of one tape. A nested tape counts as a tape of its own.
struct TapePoint {
  std::uint64_t position = 0;     // The number of entries before it.
  std::vector<TapeEntry> before;  // The last of those, the nearest first.
};

/// The entry that a reverse pass is at.
struct TapeStep {
  Address loop = 0;  // The address of the frame that runs through the tape, as the module numbers it.
  TapePoint point;   // Just before the entry.
  TapeEntry entry;
  std::optional<TapeEntry> next;
};

struct TapeDetail {
  std::optional<TapePoint> end;        // Where the next entry will go.
  std::optional<TapePoint> outer_end;  // The same for the tape in which that one is nested.
  std::vector<TapeStep> steps;         // Innermost first.
  std::shared_ptr<const std::map<Address, std::string>> classes;  // Mangled names, by vtable.
};

}  // namespace stackshot
