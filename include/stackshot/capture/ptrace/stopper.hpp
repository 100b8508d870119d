#pragma once

#include <optional>
#include <span>
#include <vector>

#include "stackshot/capture/ptrace/wait_status.hpp"
#include "stackshot/capture/waiting/thread_probe.hpp"

namespace stackshot {

struct StopRequest {
  enum class When { running, waiting_harmlessly };
  enum class Outcome {
    not_stopped,  // It was not as `when` asks, or it has gone.
    copied,
    refused,     // Another tracer has it.
    stuck,       // It did not stop in time.
    unreadable,  // It stopped, but is not 64-bit code or has no stack.
  };

  ThreadProbe* thread = nullptr;
  const StackBounds* bounds = nullptr;
  When when = When::running;
  Duration patience{};  // How long to watch for it to run.

  Outcome outcome = Outcome::not_stopped;
  Snapshot snapshot;
};

struct PauseTotals {
  std::uint64_t stops = 0;
  Duration paused{};
  std::uint32_t short_transfers = 0;
};

/// The only code that stops a thread: seize, interrupt, copy, detach.
class Stopper {
 public:
  explicit Stopper(StackCopier& copier) : copier_(&copier) {}

  /// False where a tracee could not be detached, so that the calling thread must exit to release it.
  /// Some other thread must interrupt this one with a signal now and then, for it to see its deadlines.
  [[nodiscard]] bool stop_each(std::span<StopRequest> requests);

  PauseTotals take_totals() { return std::exchange(totals_, {}); }

 private:
  struct Awaited {
    StopRequest* request;
    Time interrupted;
    Duration without_processor;
  };

  void interrupt(StopRequest& request);
  /// Copies and releases one tracee that has stopped. False where none has.
  bool serve_one(int wait_flags);
  void copy_and_release(const WaitStatus& stop, const Awaited& awaited);
  bool any_may_still_stop();

  StackCopier* copier_;
  std::vector<Awaited> awaited_;
  bool all_released_ = true;
  PauseTotals totals_;
};

}  // namespace stackshot
