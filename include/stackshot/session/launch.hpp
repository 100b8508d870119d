#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

#include <csignal>
#include <ctime>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/capture/ptrace/wait_status.hpp"
#include "stackshot/recording/recording.hpp"
#include "stackshot/support/descriptor.hpp"

namespace stackshot {

/// Tells a signal that was sent to our whole process group from one sent to us alone, which the signal itself
/// does not say. It is a second process in the group that does nothing but note what it gets.
class SignalWitness {
 public:
  SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  ~SignalWitness();

  pid_t pid() const { return pid_; }
  bool also_got(int signal) const;

 private:
  pid_t pid_ = 0;
  Descriptor socket_;
};

/// A command that we started, and that runs as it would have without us.
class Launch {
 public:
  /// `mask` is the signal mask that we were started with. `approve` gets the command's PID before the command
  /// runs, and may throw to prevent that. Call this before starting any thread.
  Launch(const std::vector<std::string>& command, const sigset_t& mask,
         const std::function<void(pid_t)>& approve);

  pid_t pid() const { return pid_; }
  pid_t helper() const { return witness_.pid(); }

  /// Passes a signal on, unless the command has had it too.
  void relay(const signalfd_siginfo& info) const;
  /// Reaps the command, if it has ended, and any orphans. True where that was the command's end.
  bool reap();
  /// Nothing while the command runs.
  const std::optional<Exit>& exit() const { return exit_; }

 private:
  void note_end(const WaitStatus& end);

  SignalWitness witness_;
  std::string name_;
  pid_t pid_ = 0;
  std::time_t started_ = std::time(nullptr);
  std::string folder_;  // The command's, where a core would go.
  std::optional<Exit> exit_;
};

}  // namespace stackshot
