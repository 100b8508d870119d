#pragma once

// Facts on Python and R.

#include <string_view>

namespace stackshot {

/// The name of the innermost script frame of a thread that waits for Python's global interpreter lock. It has
/// no file.
inline constexpr std::string_view kGilWait = "[waiting for the GIL]";

}  // namespace stackshot
