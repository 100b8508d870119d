#pragma once

#include <optional>
#include <string>

#include "stackshot/capture/ptrace/mender.hpp"
#include "stackshot/capture/ptrace/wait_status.hpp"
#include "stackshot/capture/snapshot.hpp"
#include "stackshot/process/live/live_process.hpp"

namespace stackshot {

/// A tracee for as long as it is stopped. Every way out releases it.
class StoppedThread {
 public:
  explicit StoppedThread(const WaitStatus& stop) : stop_(stop) {}
  StoppedThread(const StoppedThread&) = delete;
  ~StoppedThread() { release(); }

  /// A snapshot with no memory. A call that our stop cut is mended on the way. Nothing unless the thread runs
  /// 64-bit code and has a stack.
  std::optional<Snapshot> read(const LiveProcess& process, Mender& mender);
  Mender::Outcome mending() const { return mending_; }
  std::string vector_registers() const;

  /// Passes on the signal that it was about to get. False where the thread has died meanwhile.
  bool release();

 private:
  WaitStatus stop_;
  Mender::Outcome mending_ = Mender::Outcome::unharmed;
  bool is_held_ = true;
};

}  // namespace stackshot
