#pragma once

// Readers of a runtime's own memory: an interpreter's frames, a lock's owner, an autodiff tape. They see a
// process only through ProcessView, so they work on a core too. All that they read is untrusted.

#include <any>
#include <functional>
#include <memory>

#include "stackshot/unwind/unwinder.hpp"

namespace stackshot {

/// What readers learn of one thread at one moment, beside its stack.
struct Findings {
  /// Who holds what the thread waits for. It is asked at every instant of the wait, since the holder can
  /// change while the thread sleeps.
  std::function<std::optional<pid_t>()> holder;
  std::optional<pid_t> awaited;  // The thread or process whose end it waits for, which cannot change.
  std::string thread_name;       // Where the runtime has its own for the thread.
  /// For the later step that understands it, once the stacks have names. Each reader adds a type of its own.
  std::vector<std::any> details;

  template <typename Detail>
  const Detail* detail() const {
    for (const std::any& one : details) {
      if (const auto* found = std::any_cast<Detail>(&one)) return found;
    }
    return nullptr;
  }
};

/// One reader for one process. It lives for as long as the module in which it was found stays mapped.
class Runtime {
 public:
  virtual ~Runtime() = default;

  /// Called where needs_copy() says so, while the thread cannot run, so every read adds to its pause. Adds to
  /// `runtime_memory` what must be of the same moment as the stack. The snapshot's stack bytes are there
  /// already.
  virtual void copy(pid_t /*tid*/, Snapshot& /*snapshot*/) {}

  /// Called after the thread's release, with its walk. It may change `walk.stack`.
  virtual void read(pid_t tid, const Snapshot& snapshot, Walk& walk, Findings& findings) = 0;

  /// Asked in the pause, before the snapshot has its stack bytes.
  virtual bool needs_copy(const Snapshot& /*snapshot*/) const { return false; }
  virtual bool wants_vector_registers() const { return false; }

  /// Asked after each instant, and again a few times while it says yes: whether to take a further snapshot of
  /// this running thread. Such a look is no sample, but its stop counts in the pause.
  virtual bool wants_look(pid_t /*tid*/) { return false; }
};

/// Is offered each module of a process once, when a stack first enters it, and gives a reader or null. The
/// space outlives the reader.
using RuntimeFinder =
    std::function<std::unique_ptr<Runtime>(AddressSpace& space, const PlacedModule& module)>;

std::unique_ptr<Runtime> find_python(AddressSpace& space, const PlacedModule& module, bool with_arguments);
std::unique_ptr<Runtime> find_r(AddressSpace& space, const PlacedModule& module, bool with_arguments);
std::unique_ptr<Runtime> find_locks(AddressSpace& space, const PlacedModule& module);

}  // namespace stackshot
