#pragma once

#include <optional>
#include <string>

#include "stackshot/capture/snapshot.hpp"
#include "stackshot/process/live/live_process.hpp"

namespace stackshot {

/// A small procfs file that is read again and again. It stays open while descriptors are plentiful.
class WatchedFile {
 public:
  WatchedFile(const LiveProcess& process, std::string name) : process_(&process), name_(std::move(name)) {}
  WatchedFile(const WatchedFile&) = delete;
  ~WatchedFile() { close(); }

  /// On failure errno says why.
  std::optional<std::string> read();
  void close();

 private:
  const LiveProcess* process_;
  std::string name_;
  Descriptor kept_;
};

ThreadCounters counters_of(const TaskStat& stat, const Scheduling& scheduling);

/// All that can be learned about one thread without stopping it.
class ThreadProbe {
 public:
  ThreadProbe(const LiveProcess& process, pid_t tid);

  pid_t tid() const { return tid_; }
  const LiveProcess& process() const { return *process_; }
  bool is_leader() const { return tid_ == process_->pid(); }

  /// Nothing where the thread has ended, or may no longer be read.
  std::optional<Activity> activity();
  std::optional<TaskStat> stat();
  /// As of the last stat(), or -1.
  int last_processor() const { return last_processor_; }
  /// It changes whenever the thread runs.
  std::optional<Scheduling> scheduling();
  /// How often it has lost its processor to another thread.
  std::optional<long> preemptions() const;
  /// The kernel counts each read and write as it returns.
  std::optional<long> transfers_finished() const;

  /// Keeps what is needed to tell that a copy made since `before` still holds. False where it does not even
  /// now.
  bool keep_copy(const Scheduling& before);
  /// The thread has not run since the last kept copy, which therefore still holds.
  bool has_not_run();
  void forget_last_copy() { at_copy_.reset(); }

  /// The thread waits with this stack pointer and these arguments. One that we have just released gets so
  /// long to go back into its wait.
  bool waits_in(const arch::Syscall& call, Address sp, Duration patience);

 private:
  const LiveProcess* process_;
  pid_t tid_;
  WatchedFile syscall_;
  WatchedFile runs_;
  WatchedFile stat_;
  int last_processor_ = -1;
  std::optional<Scheduling> at_copy_;
};

}  // namespace stackshot
