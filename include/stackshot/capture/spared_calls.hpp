#pragma once

// procfs says of a thread that runs only that it runs, not whether it is inside a system call that a stop
// would disturb. Its stack tells more, and can be read without a stop: while the return addresses above a
// call are as they were, the thread has called nothing else since.

#include <span>
#include <vector>

#include "stackshot/capture/snapshot.hpp"

namespace stackshot {

/// A place where one thread has made such a call.
struct CallMark {
  arch::Syscall call;
  arch::Registers registers;
  std::vector<std::pair<Address, Address>> returns;  // Where each return address lies, and its value.
  std::size_t hash = 0;                              // Of all the stack's bytes, when it was last seen there.
  int disturbances = 0;

  bool is_on(const Snapshot& snapshot) const;
};

/// The places where one thread is better not stopped.
class SparedCalls {
 public:
  const std::vector<CallMark>& marks() const { return marks_; }
  int most_disturbances() const;

  /// Marks the snapshot's call, if it is one to spare. `frames` are the registers of each frame of its walk.
  void learn(const Snapshot& snapshot, std::span<const arch::Registers> frames);
  /// A stop has made this call start again. True where the thread had been in it before, so that it lost
  /// progress.
  bool note_restart(const Snapshot& snapshot);

  /// Call at each look at the running thread, before the two below.
  void note_counters(const ThreadCounters& counters);
  /// The thread only wakes and sleeps again, so at a mark it is inside the call.
  bool barely_runs() const { return barely_runs_; }
  /// Call at each look, with whether it is at a mark. True where it has been at one for a while with no time
  /// in the kernel, and so is in code that calls nothing.
  bool has_left_quietly(bool is_at_mark);

 private:
  std::vector<CallMark> marks_;  // The newest last.
  ThreadCounters now_;
  ThreadCounters since_verdict_;
  std::optional<ThreadCounters> since_at_mark_;
  bool barely_runs_ = false;
};

}  // namespace stackshot
