#pragma once

#include <sys/types.h>

#include <ctime>
#include <string>
#include <string_view>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// A process that the kernel says has dumped core.
struct Crash {
  pid_t pid = 0;
  std::time_t started = 0;
  std::string folder;  // Its working folder, when last seen.
};

/// The glob(7) pattern that fits its core, given /proc/sys/kernel/core_pattern.
std::string core_glob(std::string_view core_pattern, const Crash& crash);

/// Sets the exit's core and thread where that file is found. Gives a line on how to read it.
std::string find_left_core(const Crash& crash, Exit& exit);

}  // namespace stackshot
