#pragma once

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "stackshot/capture/ptrace/stopped_thread.hpp"

namespace stackshot::test {

/// Stops a process's main thread as the sampler does, but even while it waits, which is sure to cut its call.
class Cutter {
 public:
  explicit Cutter(pid_t pid) : process_(LiveProcess::open(pid).value()) {}

  Mender::Outcome cut() {
    const pid_t tid = process_.pid();
    if (::ptrace(PTRACE_SEIZE, tid, 0, 0) != 0) return Mender::Outcome::unharmed;
    ::ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    const auto stop = wait_for(tid, WSTOPPED | WEXITED | WNOWAIT);
    if (!stop || stop->kind == WaitStatus::Kind::ended) return Mender::Outcome::unharmed;
    StoppedThread held(*stop);
    held.read(process_, mender_);
    return held.mending();
  }

  /// The call that the thread sleeps in.
  std::optional<long> waits_in() const {
    const auto call = parse_activity(process_.read("syscall").value_or("")).value_or(Activity()).call;
    return call && process_.stat().value_or(TaskStat()).state == 'S' ? std::optional(call->number)
                                                                     : std::nullopt;
  }

 private:
  LiveProcess process_;
  Mender mender_;
};

}  // namespace stackshot::test
