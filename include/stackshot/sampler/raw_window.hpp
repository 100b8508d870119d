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
#include "stackshot/sampler/memory.hpp"
#include "stackshot/unwind/call_history.hpp"
#include "stackshot/unwind/raw_stack.hpp"

namespace stackshot {

struct ThreadIdentity {
  std::shared_ptr<const Process> process;
  pid_t tid = 0;
  std::string name;
  std::string processors;         // As in Thread.
  bool is_runtimes_name = false;  // Then the kernel's never replaces it.
};

/// What one snapshot shows beside its stack.
struct SampleFacts {
  std::optional<Object> object;
  std::optional<ThreadCounters> counters;
  bool in_page_fault = false;
  Findings findings;
  CallHistory calls;
};

struct RawSample {
  std::shared_ptr<const ThreadIdentity> thread;
  std::shared_ptr<const RawStack> stack;
  ThreadState state = ThreadState::running;
  std::optional<int> syscall;
  std::optional<pid_t> waits_for;
  std::shared_ptr<const SampleFacts> facts;  // Null where the thread could not be read.

  bool operator==(const RawSample&) const = default;
};

struct ProcessMemory {
  MemoryUse use;
  std::size_t first_sample = 0;  // The process's samples in its instant run from here
  std::size_t end_sample = 0;    // to before here.
};

struct RawInstant {
  double time = 0;
  double weight = 0;
  Duration lasted{};                                      // The longest that a reading waited for its thread.
  std::vector<std::shared_ptr<const RawSample>> samples;  // An idle thread has the same at every instant.
  std::vector<RawSample> looks;  // Those that a runtime asked for. They do not count.
  std::vector<ProcessMemory> memory;
  std::uint32_t lost = 0;        // Threads that ended before they could be read.
  std::uint32_t processors = 0;  // Those that the threads may run on.
};

struct RawWindow {
  Window facts;
  std::vector<RawInstant> instants;
  std::vector<std::shared_ptr<const Process>> targets;  // Named in the recording even if it has no samples.
  Remarks remarks;
  std::map<pid_t, Exit> exits;
  std::map<pid_t, std::uint64_t> swapped;  // As in Process.
  /// The processes that an MPI library has numbered. Where there are any, no other has a rank.
  std::set<pid_t> mpi_ranks;
};

class Symbolizer;

Recording make_recording(const RawWindow& window, Symbolizer& symbolizer);

}  // namespace stackshot
