#pragma once

// Making core files, and reading them with the real program.

#include <string>

#include "harness/sampled.hpp"

namespace stackshot::test {

/// Whether the kernel writes a core into the folder of the process that crashes.
bool cores_are_written_in_place();
#define SKIP_WITHOUT_CORES() SKIP_UNLESS(cores_are_written_in_place(), "core_pattern sends cores elsewhere")

/// The command, with cores allowed and with stacks that keep them small.
Words with_cores(const Words& command);

/// The one file in the folder whose name starts with "core". Throws unless there is exactly one.
std::string core_in(const Scratch& folder);

/// Has gcore write the core of a running process, and gives its path.
std::string gcore(pid_t pid, const Scratch& folder);

/// Returns once all but so many of a process's threads sleep.
void wait_until_asleep(pid_t pid, long but = 0);

/// What `dump -o` saves with these arguments.
Sampled dumped(const Words& arguments);

}  // namespace stackshot::test
