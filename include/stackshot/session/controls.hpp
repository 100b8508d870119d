#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <optional>
#include <vector>

#include "stackshot/process/live/live_process.hpp"
#include "stackshot/session/launch.hpp"
#include "stackshot/support/clock.hpp"

namespace stackshot {

struct Events {
  bool start = false;   // SIGUSR1
  bool stop = false;    // SIGUSR2
  bool toggle = false;  // Enter
  bool quit = false;    // SIGINT, SIGTERM or SIGHUP; with no launched command, any other fatal signal too.
  bool ended = false;   // The launched command, or every process that was named, has exited.
};

/// All that can wake the sampler. It sleeps in one call, with no timer unless a time is given.
class Controls {
 public:
  /// From here on the signals wait for us, in this thread and any that it starts.
  Controls();

  const sigset_t& first_mask() const { return first_mask_; }
  void watch(Launch& launch) { launch_ = &launch; }
  void watch(const LiveProcess& target);
  void listen_for_enter() { reads_keys_ = true; }

  /// Returns at that time, or earlier with what happened.
  Events wait(std::optional<Time> until);
  /// What has happened already.
  Events check() { return collect(0); }
  /// Ends a wait, with no event. Any thread may call it.
  void wake() const;

  /// Ctrl-C has been pressed at our terminal, as against a SIGINT that a process has sent.
  bool was_interrupted() const { return was_interrupted_; }

 private:
  Events collect(int timeout);
  void note_signal(const signalfd_siginfo& info, Events& events);

  sigset_t first_mask_{};
  Descriptor signals_;
  Descriptor timer_;
  Descriptor wakes_;
  std::vector<Descriptor> exits_;
  std::vector<LiveProcess> looked_at_;  // Targets whose exit no descriptor tells of.
  Launch* launch_ = nullptr;
  bool reads_keys_ = false;
  bool was_interrupted_ = false;
};

}  // namespace stackshot
