#pragma once

// What reports say of memory. None of it is printable() yet.

#include <cstdint>
#include <optional>
#include <string>

#include "stackshot/analysis/query/memory.hpp"

namespace stackshot {

/// "3.1 GB", "420 MB", in powers of 1000.
std::string memory_text(std::uint64_t bytes);

/// For the header, where the peak is large: "Peak memory: 3.2 GB. It grew by 3.1 GB under mesh.cpp:88."
std::optional<std::string> peak_memory_text(const Profile& profile, const MemoryGrowth& growth);

/// For a row that has much of the growth: "memory grew by 3.1 GB under this line"
std::optional<std::string> memory_note(const MemoryGrowth& growth, Id site);

}  // namespace stackshot
