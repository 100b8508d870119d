#pragma once

// The text formats of procfs, as pure functions.

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stackshot/arch/registers.hpp"
#include "stackshot/process/process_view.hpp"
#include "stackshot/support/clock.hpp"

namespace stackshot {

/// The readable or executable mappings of a `maps` file, in order of address.
std::vector<Mapping> parse_mappings(std::string_view text);

/// A `syscall` file: proc_pid_syscall(5).
struct Activity {
  bool running = false;
  std::optional<arch::Syscall> call;  // Not set for a thread that waits outside any, as in a page fault.
  Address sp = 0;
  Address pc = 0;

  bool operator==(const Activity&) const = default;
};

std::optional<Activity> parse_activity(std::string_view text);

/// A `stat` file: proc_pid_stat(5).
struct TaskStat {
  std::string name;
  char state = 0;
  pid_t parent = 0;
  bool is_kernel_thread = false;
  Address initial_sp = 0;  // The stack pointer that the program started with.
  int processor = -1;      // The last that it ran on.
  bool is_dying = false;   // It has taken a fatal signal, and may be writing a core, or it is exiting.
  std::uint64_t page_faults = 0;
  std::uint64_t user_ticks = 0;  // These three count in sysconf(_SC_CLK_TCK).
  std::uint64_t kernel_ticks = 0;
  std::uint64_t start_ticks = 0;  // Since the machine booted.
  std::uint64_t virtual_size = 0;
  std::uint64_t blocked_signals = 0;  // Bit 0 for signal 1, up to signal 31.
  int exit_signal = 0;                // What its parent gets when it ends.
};

std::optional<TaskStat> parse_stat(std::string_view text);

/// A `schedstat` file: the kernel's Documentation/scheduler/sched-stats.rst.
struct Scheduling {
  Duration running{};
  Duration queued{};
  std::uint64_t turns = 0;  // On a processor.

  bool operator==(const Scheduling&) const = default;
};

std::optional<Scheduling> parse_scheduling(std::string_view text);

Duration from_ticks(std::uint64_t ticks);

/// The value after "KEY:" in a `status` or `io` file, or nothing.
std::string_view field(std::string_view text, std::string_view key);
/// The first number of that value, or 0.
long number_field(std::string_view text, std::string_view key);

/// The strings of a `cmdline` or `environ` file.
std::vector<std::string> parse_strings(std::string_view text);

}  // namespace stackshot
