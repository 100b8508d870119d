#pragma once

// What the sampler holds until a window closes. Nothing here changes once made, so another thread may read
// it.

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/recording/recording.hpp"
#include "stackshot/runtimes/runtime.hpp"
#include "stackshot/unwind/raw_stack.hpp"

namespace stackshot {

struct ThreadIdentity {
  std::shared_ptr<const Process> process;
  pid_t tid = 0;
  std::string name;
};

/// What one snapshot shows beside its stack.
struct SampleFacts {
  std::optional<Object> object;
  std::optional<ThreadCounters> counters;
  bool in_page_fault = false;
  Findings findings;
};

struct RawSample {
  std::shared_ptr<const ThreadIdentity> thread;
  std::shared_ptr<const RawStack> stack;
  ThreadState state = ThreadState::running;
  std::optional<int> syscall;
  std::optional<pid_t> waits_for;
  std::shared_ptr<const SampleFacts> facts;  // Null where the thread could not be read.
};

struct RawInstant {
  double time = 0;
  double weight = 0;
  std::vector<RawSample> samples;
  std::vector<RawSample> looks;  // Those that a runtime asked for. They do not count.
  std::uint32_t lost = 0;        // Threads that ended before they could be read.
  std::uint32_t processors = 0;  // Those that the threads may run on.
};

struct RawWindow {
  Window facts;
  std::vector<RawInstant> instants;
  std::vector<std::shared_ptr<const Process>> targets;  // Named in the recording even if it has no samples.
  Remarks remarks;
  std::map<pid_t, Exit> exits;
  /// The processes that an MPI library has numbered. Where there are any, no other has a rank.
  std::set<pid_t> mpi_ranks;
};

class Symbolizer;

Recording make_recording(const RawWindow& window, Symbolizer& symbolizer);

}  // namespace stackshot
