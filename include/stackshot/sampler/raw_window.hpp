#pragma once

// What the sampler holds until a window closes. Nothing here changes once made, so another thread may read
// it.

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/recording/recording.hpp"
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
};

struct RawInstant {
  double time = 0;
  double weight = 0;
  std::vector<RawSample> samples;
};

struct RawWindow {
  Window facts;
  std::vector<RawInstant> instants;
  std::vector<std::shared_ptr<const Process>> targets;  // Named in the recording even if it has no samples.
  std::vector<std::string> notes;
};

class Symbolizer;

Recording make_recording(const RawWindow& window, Symbolizer& symbolizer);

}  // namespace stackshot
