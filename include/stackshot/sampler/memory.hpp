#pragma once

// Each process's resident size, from the kernel's text to a recording.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

struct MemoryUse {
  std::uint64_t resident = 0;  // Bytes.
  std::uint64_t peak = 0;
};

/// Nothing for the `status` file of a thread that has ended.
std::optional<MemoryUse> parse_memory_use(std::string_view status);
/// The same for `statm`, which has no peak.
std::optional<std::uint64_t> parse_resident(std::string_view statm);

struct RawInstant;

/// Fills each process's `memory` and `peak_memory`. The recording's samples are those of the instants.
void add_memory(Recording& recording, std::span<const RawInstant> instants);

/// Of all processes together.
std::uint64_t resident_bytes(const RawInstant& instant);

}  // namespace stackshot
