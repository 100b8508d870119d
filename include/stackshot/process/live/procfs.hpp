#pragma once

// The text formats of procfs, as pure functions.

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stackshot/arch/registers.hpp"
#include "stackshot/process/process_view.hpp"

namespace stackshot {

/// The readable or executable mappings of a `maps` file, in order of address.
std::vector<Mapping> parse_mappings(std::string_view text);

/// A `syscall` file.
struct Activity {
  bool running = false;
  std::optional<arch::Syscall> call;  // Not set for a thread that waits outside any, as in a page fault.
  Address sp = 0;
  Address pc = 0;

  bool operator==(const Activity&) const = default;
};

std::optional<Activity> parse_activity(std::string_view text);

/// A `stat` file.
struct TaskStat {
  std::string name;
  char state = 0;
  pid_t parent = 0;
  bool is_kernel_thread = false;
  Address initial_sp = 0;  // The stack pointer that the program started with.
  int processor = -1;      // The last that it ran on.
};

std::optional<TaskStat> parse_stat(std::string_view text);

/// The value after "KEY:" in a `status` or `io` file, or nothing.
std::string_view field(std::string_view text, std::string_view key);
/// The first number of that value, or 0.
long number_field(std::string_view text, std::string_view key);

/// The strings of a `cmdline` or `environ` file.
std::vector<std::string> parse_strings(std::string_view text);

}  // namespace stackshot
