#pragma once

// Walks with no unwind tables, measured against walks of the same snapshots with them.

#include <sys/types.h>

#include <functional>
#include <map>
#include <set>
#include <string>

namespace stackshot::test {

struct Comparison {
  long samples = 0;  // Those whose true stack is complete.
  long whole = 0;
  long wrong = 0;  // With a frame, or the value of a register, that is not the true one.
  long frames = 0;
  std::set<std::pair<std::string, std::uint64_t>> places;  // The innermost frames.
  std::map<std::string, long> faults;                      // Where a walk first ended or went wrong.

  std::string text() const;
};

enum class Stops { at_random, at_every_instruction };

/// Stops the main thread of a process that the test has started, and hides the tables of every file.
Comparison compare_with_truth(pid_t pid, long samples, Stops stops = Stops::at_random);

}  // namespace stackshot::test
