#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stackshot/arch/registers.hpp"
#include "stackshot/support/clock.hpp"

namespace stackshot {

struct MemoryCopy {
  Address start = 0;
  std::string bytes;

  Address end() const { return start + bytes.size(); }
};

inline std::string_view bytes_from(const std::vector<MemoryCopy>& copies, Address address) {
  for (const MemoryCopy& copy : copies) {
    if (address >= copy.start && address < copy.end()) return slice(copy.bytes, address - copy.start);
  }
  return {};
}

/// One thread's registers and stack bytes at one moment.
struct Snapshot {
  Time taken;
  arch::Registers registers;
  std::optional<arch::Syscall> call;
  bool waiting = false;
  bool in_page_fault = false;
  std::optional<Address> thread_pointer;  // Unknown for a thread that was not stopped.
  /// The stack in use and, for a handler on an alternate stack, the one that it interrupted.
  std::vector<MemoryCopy> stacks;

  /// The first bytes of each library that may be swapped for another at any moment.
  std::vector<MemoryCopy> library_heads;
  /// What the readers of runtimes copied at the same moment.
  std::vector<MemoryCopy> runtime_memory;

  /// The stack's bytes from an address up, or none.
  std::string_view from(Address address) const { return bytes_from(stacks, address); }
};

}  // namespace stackshot
