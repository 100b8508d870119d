#pragma once

#include <cstdint>

namespace stackshot {

/// Fewer bytes than this are no trouble to any job, so nothing is said or done about them.
inline constexpr std::uint64_t kLargeMemory = 100'000'000;

}  // namespace stackshot
