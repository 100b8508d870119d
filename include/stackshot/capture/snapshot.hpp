#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stackshot/arch/registers.hpp"
#include "stackshot/support/clock.hpp"

namespace stackshot {

struct StackCopy {
  Address start = 0;
  std::string bytes;

  Address end() const { return start + bytes.size(); }
};

/// One thread's registers and stack bytes at one moment.
struct Snapshot {
  Time taken;
  arch::Registers registers;
  std::optional<arch::Syscall> call;
  bool waiting = false;
  /// The stack in use and, for a handler on an alternate stack, the one that it interrupted.
  std::vector<StackCopy> stacks;

  /// The copied bytes from an address up, or none.
  std::string_view from(Address address) const {
    for (const StackCopy& stack : stacks) {
      if (address >= stack.start && address < stack.end()) return slice(stack.bytes, address - stack.start);
    }
    return {};
  }
};

}  // namespace stackshot
