#pragma once

// How a function uses its own frame. Offsets count from the frame's address, so they are negative.

#include <map>
#include <set>

#include "stackshot/unwind/function_code.hpp"

namespace stackshot {

struct FrameSlots {
  /// By offset, the size of each slot that the function both writes and reads by name.
  std::map<std::int64_t, std::uint32_t> variables;
  /// The offsets whose address it takes. An object that starts at one may reach any higher offset.
  std::set<std::int64_t> addressed;
  std::optional<std::int64_t> frame_pointer;  // Its offset, where the function has one.
  /// It keeps its values in the frame, and fetches them again while they are still in registers.
  bool looks_unoptimized = false;

  bool is_out_of_reach(std::int64_t offset, std::uint32_t size) const {
    return addressed.empty() || offset + size <= *addressed.begin();
  }
};

/// Nothing where the function does something with its frame that cannot be followed.
std::optional<FrameSlots> find_frame_slots(const ElfFile& elf, const FunctionCode& code);

}  // namespace stackshot
