#pragma once

#include <string>
#include <vector>

#include "stackshot/support/bytes.hpp"

namespace stackshot {

struct MemoryCopy {
  Address start = 0;
  std::string bytes;

  Address end() const { return start + bytes.size(); }
  bool operator==(const MemoryCopy&) const = default;
};

inline std::string_view bytes_from(const std::vector<MemoryCopy>& copies, Address address) {
  for (const MemoryCopy& copy : copies) {
    if (address >= copy.start && address < copy.end()) return slice(copy.bytes, address - copy.start);
  }
  return {};
}

/// The first bytes of each library that may be swapped for another at any moment.
struct LibraryHeads {
  std::vector<MemoryCopy> copies;
  bool are_in_doubt = false;  // They were read at another moment, and may have changed.
};

}  // namespace stackshot
