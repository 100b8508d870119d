#pragma once

#include <sys/types.h>

#include <optional>

namespace stackshot {

/// What waitid reported, decoded once.
struct WaitStatus {
  enum class Kind {
    ended,        // It exited, or a signal killed it.
    interrupted,  // A tracee stopped because its tracer asked.
    group_stop,   // Job control stopped it. It must stay stopped.
    signal_stop,  // A tracee is about to get `signal`, which is lost unless the tracer passes it on.
  };

  pid_t tid = 0;
  Kind kind = Kind::ended;
  int signal = 0;
  int shell_status = 0;  // For one that ended: its exit status, or 128 plus the signal.
  bool dumped_core = false;
};

/// waitid for one id, or for any where it is 0. Where it gives nothing errno is the reason, or 0 for none.
std::optional<WaitStatus> wait_for(pid_t id, int flags);

/// Before Linux 4.7, waitid refuses __WALL, and so cannot wait for a thread: wait(2).
bool waitid_takes_threads();

/// How one of this thread's tracees has stopped, if it has. Unlike a wait it takes nothing from the kernel,
/// and works everywhere.
std::optional<WaitStatus> stop_of(pid_t tracee);

}  // namespace stackshot
