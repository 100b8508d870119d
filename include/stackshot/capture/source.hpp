#pragma once

#include <map>
#include <memory>
#include <span>

#include "stackshot/capture/spared_calls.hpp"
#include "stackshot/capture/stack_copier.hpp"
#include "stackshot/capture/stop_risk.hpp"

namespace stackshot {

class PerfEvent;
class ThreadProbe;

/// What is read beside the stack while a thread cannot run. All of it adds to a running thread's pause.
class StillReader {
 public:
  /// The chance to read the mappings of a process that may soon be gone.
  virtual void before_copy(Address sp, Time moment) = 0;
  virtual bool wants_vector_registers() const = 0;
  /// Asked before the snapshot has its stack bytes.
  virtual bool needs_copy(const Snapshot& snapshot) const = 0;
  virtual void copy(pid_t tid, Snapshot& snapshot) = 0;

  // For a thread that is not stopped.
  /// The chance to read the mappings before its snapshot.
  virtual void expect_stack_at(Address /*sp*/) {}
  /// Gives a snapshot that has only a stack the registers of its call into the kernel: see CallSearch.
  virtual bool find_call(Snapshot& /*snapshot*/, bool /*is_long*/, const Snapshot& /*last_tick*/) {
    return false;
  }

 protected:
  ~StillReader() = default;
};

/// What the source of perf events remembers of one thread.
struct PerfMemory {
  std::weak_ptr<PerfEvent> ticks;
  std::weak_ptr<PerfEvent> faults;
  Address initial_sp = 0;
  Address last_sp = 0;
  Snapshot last_tick;  // Kept only where calls have to be searched for.
  std::uint64_t page_faults = 0;
  std::vector<MemoryCopy> library_heads;
  int ticks_with_those_heads = 0;
  std::map<int, std::string> objects;  // By descriptor.
};

/// One thread, with what the sources remember of it from one snapshot to the next.
struct CapturedThread {
  pid_t tid = 0;
  StackBounds bounds;
  StillReader* reader = nullptr;
  ThreadProbe* probe = nullptr;  // Null unless the thread is live.
  SparedCalls spared;
  StopRisk risk;
  PerfMemory perf;
};

struct SnapshotRequest {
  enum class Want : std::uint8_t {
    fresh,
    changes,        // The caller still has the last snapshot's sample.
    all_registers,  // Of a waiting thread, where a stop cannot disturb its wait.
    still,          // Of a running thread that was not stopped, where a stop is likely to do no harm.
  };
  enum class Outcome : std::uint8_t {
    gone,
    lost,  // It was there at the first look, and ended before it could be read.
    taken,
    unchanged,   // It has not run since its last snapshot, which still holds.
    same_write,  // It has run, but only inside the write of its last snapshot. Of the snapshot, `waiting` is
                 // set.
    refused,     // Another tracer has it, or is about to. Or it may not be stopped.
    stuck,       // It neither waits nor stops.
    unarmed,     // No perf event could be opened for it.
    // From a source that takes threads in one state only:
    running,
    woke,  // It waited at the first look, and ran during the copy.
    waiting,
  };

  CapturedThread* thread = nullptr;
  Want want = Want::fresh;
  Duration patience{};  // How long to watch for it to run.

  Outcome outcome = Outcome::gone;
  Snapshot snapshot;

  bool needs_stop() const { return want == Want::all_registers || want == Want::still; }
};

/// One way to come by threads' snapshots.
class SnapshotSource {
 public:
  virtual ~SnapshotSource() = default;

  /// Sets each request's outcome, and its snapshot where that is `taken`.
  virtual void take(std::span<SnapshotRequest* const> requests) = 0;

  void take_one(SnapshotRequest& request) {
    SnapshotRequest* const one = &request;
    take({&one, 1});
  }
};

}  // namespace stackshot
