#pragma once

// LeakSanitizer checks a program as it exits. It clones a helper that attaches to every thread, and where we
// hold one just then, it reports false leaks or gives up. Either fails the program.

#include <span>

#include "stackshot/capture/waiting/thread_probe.hpp"

namespace stackshot {

/// The sanitizers reserve terabytes of address space. Another program that does so only gets more care than
/// it needs.
bool may_check_for_leaks(const TaskStat& stat);

/// Whether the leader or one of these threads has cloned that helper, or the leader is about to.
bool is_leak_check_near(ThreadProbe& leader, std::span<const pid_t> others);

}  // namespace stackshot
