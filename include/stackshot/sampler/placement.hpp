#pragma once

#include <map>

#include "stackshot/sampler/process_tree.hpp"

namespace stackshot {

/// Chooses the processor that the sampler sleeps on. Where none is idle, the kernel wakes it on that one, and
/// whatever runs there stands still for the instant.
///
/// For a thread that computes, that adds to its pause, so the sampler keeps away. One that waits and wakes in
/// a short cycle is best seen standing still: with its partner displaced instead, it would be found waiting.
class Placement {
 public:
  /// After each instant. A move is no binding, so that the sampler may run on a processor that a stop frees.
  void update(ProcessTree& tree);

 private:
  std::map<pid_t, ThreadCounters> counters_;  // Of the threads that had run by the last instant.
  Time updated_;
};

}  // namespace stackshot
