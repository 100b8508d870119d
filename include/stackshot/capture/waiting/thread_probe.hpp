#pragma once

#include <optional>
#include <string>

#include "stackshot/capture/stack_copier.hpp"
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
  /// As of the last stat().
  int processor() const { return processor_; }

  /// A waiting thread's snapshot. Nothing where the thread ran at any time during the copy.
  std::optional<Snapshot> copy_if_waiting(StackCopier& copier, const StackBounds& bounds);

  /// The thread has not run since the last such copy, which therefore still holds.
  bool has_not_run();
  /// The thread is still inside the write that it waited in at the last such copy.
  bool is_in_same_write() const;
  void forget_last_copy();

  /// Such a descriptor moves only part of the bytes as a matter of course.
  bool is_nonblocking(std::uint64_t descriptor) const;

  /// The time that it has spent ready to run but without a processor, in all.
  Duration time_without_processor();

 private:
  /// Text that changes whenever the thread runs.
  std::optional<std::string> run_mark();
  long writes_finished() const;

  const LiveProcess* process_;
  pid_t tid_;
  std::string folder_;
  WatchedFile syscall_;
  WatchedFile runs_;
  WatchedFile stat_;
  int processor_ = -1;
  std::optional<std::string> mark_at_copy_;
  std::optional<long> writes_at_copy_;
};

}  // namespace stackshot
