#pragma once

#include <memory>
#include <span>

#include "stackshot/capture/stack_copier.hpp"

namespace stackshot {

class ThreadProbe;
struct PerfMemory;

/// What is read beside the stack while a thread cannot run. All of it adds to a running thread's pause.
class StillReader {
 public:
  /// The chance to read the mappings of a process that may soon be gone.
  virtual void before_copy(Address sp, Time moment) = 0;
  virtual bool wants_vector_registers() const = 0;
  /// Asked before the snapshot has its stack bytes.
  virtual bool needs_copy(const Snapshot& snapshot) const = 0;
  virtual void copy(pid_t tid, Snapshot& snapshot) = 0;

  // Only under --no-stop.
  /// The chance to read the mappings before its snapshot.
  virtual void expect_stack_at(Address /*sp*/) {}
  /// Gives a snapshot that has only a stack the registers of its call into the kernel: see CallSearch.
  virtual bool find_call(Snapshot& /*snapshot*/, bool /*is_long*/, const Snapshot& /*last_tick*/) {
    return false;
  }

 protected:
  ~StillReader() = default;
};

/// One thread, as the sources know it.
struct CapturedThread {
  pid_t tid = 0;
  StackBounds bounds;
  StillReader* reader = nullptr;
  ThreadProbe* probe = nullptr;      // Null unless the thread is live.
  std::shared_ptr<PerfMemory> perf;  // Null except under --no-stop.
};

struct SnapshotRequest {
  enum class Want : std::uint8_t {
    fresh,
    changes,        // The caller still has the last snapshot's sample.
    all_registers,  // Of a waiting thread, where a stop cannot disturb its wait.
  };
  enum class Outcome : std::uint8_t {
    gone,
    lost,  // It was there at the look, and ended before it could be read.
    taken,
    unchanged,  // It has not run since its last snapshot, which still holds.
    refused,    // Another tracer has it, or is about to. Or it may not be stopped.
    stuck,      // It neither waits nor stops.
    unarmed,    // No perf event could be opened for it.
    outrun,     // It woke during the copy, or fell asleep before its tick. The Camera never gives this.
  };

  CapturedThread* thread = nullptr;
  Want want = Want::fresh;

  std::optional<Activity> look;  // What the last look found.
  Scheduling scheduling;         // Just before that look.
  Outcome outcome = Outcome::gone;
  Snapshot snapshot;
  bool was_cut = false;  // The stop came between two steps of a transfer.
  Duration held{};       // How long the reading had to wait for the thread, which stayed where it was.

  bool is_taken_elsewhere_than(const Activity& wait) const {
    return outcome == Outcome::taken &&
           (snapshot.registers.pc() != wait.pc || snapshot.registers.sp() != wait.sp);
  }
  /// Has the Camera take the thread once it is back there.
  void ask_for_same_wait(Activity wait) {
    *this = {.thread = thread, .look = wait, .outcome = Outcome::outrun};
  }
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
