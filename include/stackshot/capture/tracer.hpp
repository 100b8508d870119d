#pragma once

#include <condition_variable>
#include <mutex>
#include <span>
#include <thread>

#include "stackshot/capture/stopper.hpp"

namespace stackshot {

/// Runs a Stopper on a thread that can be thrown away. A tracee that never stops cannot be detached, and
/// would freeze when it woke: only the exit of the thread that traces it lets it go.
class Tracer {
 public:
  explicit Tracer(StackCopier& copier) : stopper_(copier) {}
  Tracer(const Tracer&) = delete;
  ~Tracer();

  /// When this returns, no thread is held or traced.
  void stop_each(std::span<StopRequest> requests);

  PauseTotals take_totals() { return stopper_.take_totals(); }

 private:
  enum class State { idle, working, spent, dismissed };

  void serve();
  void unblock(std::span<const StopRequest> requests);
  void bury_worker();

  Stopper stopper_;
  std::mutex mutex_;
  std::condition_variable changed_;
  State state_ = State::idle;
  std::span<StopRequest> requests_;
  pid_t worker_id_ = 0;
  std::thread worker_;
};

/// Asks the scheduler to run this thread as soon as it wakes. It needs no privilege.
void prefer_prompt_wakeups();

}  // namespace stackshot
