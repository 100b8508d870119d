#pragma once

// Whether a process can be sampled, and if not, why and what to do about it.

#include <optional>
#include <string>

#include "stackshot/process/live/live_process.hpp"
#include "stackshot/support/error.hpp"

namespace stackshot {

/// Opens the process that has each PID or thread id, without touching it. Throws where one cannot be sampled.
std::vector<LiveProcess> open_targets(const std::vector<pid_t>& ids);

/// What stands in the way of sampling any process on this system.
std::optional<Error> find_system_obstacle();

/// The reason that procfs does not show a process that exists, or nothing where there is no such process.
std::optional<Error> explain_hidden(pid_t pid);

/// What stands in the way of sampling a live process, other than another tracer.
std::optional<Error> find_obstacle(const LiveProcess& process);

/// An obstacle as a recording tells of it.
std::string as_note(const Error& obstacle);

/// The other process that traces the thread with this `status` file, or 0.
pid_t tracer_of(const std::string& status);

/// What decides whether the kernel lets one process trace another.
struct Permissions {
  bool ptrace_is_filtered = false;
  bool may_trace_any = false;  // We have CAP_SYS_PTRACE.
  bool we_are_root = false;
  bool same_user = true;
  bool dumpable = true;
  int yama_scope = 0;
  std::string owner;
  bool may_read_all = true;  // We have CAP_DAC_READ_SEARCH or CAP_DAC_OVERRIDE.
};

struct Refusal {
  std::string cause;
  std::string remedy;
};

Refusal explain_refusal(const Permissions& permissions);

}  // namespace stackshot
