#pragma once

// What --verbose prints: each decision on a thread, a module or a debug file.

#include <fmt/format.h>

#include <atomic>

#include "stackshot/support/error.hpp"

namespace stackshot {

inline std::atomic<bool> verbose = false;

template <typename... Values>
void log_decision(fmt::format_string<Values...> format, Values&&... values) {
  if (verbose) tell(fmt::format(format, std::forward<Values>(values)...));
}

}  // namespace stackshot
