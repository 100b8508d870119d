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

struct RawSample {
  std::shared_ptr<const ThreadIdentity> thread;
  std::shared_ptr<const RawStack> stack;
  ThreadState state = ThreadState::running;
  std::optional<int> syscall;
  std::shared_ptr<const Object> object;
  std::optional<pid_t> waits_for;
  bool in_page_fault = false;
  std::shared_ptr<const Findings> findings;  // Null where they have no details.
};

struct RawInstant {
  double time = 0;
  double weight = 0;
  std::vector<RawSample> samples;
  std::vector<RawSample> looks;  // Those that a runtime asked for. They do not count.
};

struct RawWindow {
  Window facts;
  std::vector<RawInstant> instants;
  std::vector<std::shared_ptr<const Process>> targets;  // Named in the recording even if it has no samples.
  Remarks remarks;
  std::map<pid_t, Exit> exits;
};

class Symbolizer;

Recording make_recording(const RawWindow& window, Symbolizer& symbolizer);

}  // namespace stackshot
