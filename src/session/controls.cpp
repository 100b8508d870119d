#include "stackshot/session/controls.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "stackshot/support/error.hpp"
#include "stackshot/support/signal_mask.hpp"

namespace stackshot {
namespace {

bool is_ignored(int signal) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

/// Reading the terminal from the background would suspend us.
bool owns_terminal() { return ::tcgetpgrp(STDIN_FILENO) == ::getpgrp(); }

}  // namespace

Controls::Controls() {
  // SIGCONT may mean `fg`. SIGPIPE and SIGXFSZ are here so that a write fails instead of ending us.
  sigset_t ours = signal_set({SIGUSR1, SIGUSR2, SIGINT, SIGTERM, SIGCHLD, SIGCONT, SIGPIPE, SIGXFSZ});
  if (!is_ignored(SIGHUP)) ::sigaddset(&ours, SIGHUP);  // Respects nohup.
  ::sigprocmask(SIG_BLOCK, &ours, &first_mask_);
  signals_ = Descriptor(::signalfd(-1, &ours, SFD_NONBLOCK | SFD_CLOEXEC));
  // Unlike poll's own timeout, this timer has no slack, which would let it fire together with the target's.
  timer_ = Descriptor(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
  if (!signals_ || !timer_)
    throw Error("cannot wait for signals: " + system_message(errno), "Check `ulimit -n`.");
}

void Controls::watch(const LiveProcess& target) {
  // Before Linux 5.3 this fails, and only an instant notices the exit.
  exits_.emplace_back(static_cast<int>(::syscall(SYS_pidfd_open, target.pid(), 0)));
}

Events Controls::wait(std::optional<Time> until) {
  const itimerspec alarm{{}, to_timespec(until.value_or(Time()).time_since_epoch())};
  ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &alarm, nullptr);
  return collect(-1);
}

Events Controls::collect(int timeout) {
  constexpr std::size_t kSignals = 0, kKeys = 1, kExit = 2;
  // Setting how SIGCHLD is handled drops one that is pending, so the signal alone is not enough.
  if (launch_ != nullptr) launch_->reap();
  if (launch_ != nullptr && launch_->status()) timeout = 0;
  // All targets must end, so watching one at a time is enough.
  std::array<pollfd, 4> polled{{{signals_.get(), POLLIN, 0},
                                {reads_keys_ && owns_terminal() ? STDIN_FILENO : -1, POLLIN, 0},
                                {exits_.empty() ? -1 : exits_.back().get(), POLLIN, 0},
                                {timer_.get(), POLLIN, 0}}};
  ::poll(polled.data(), polled.size(), timeout);

  Events events;
  if (polled[kSignals].revents != 0) read_signals(events);
  if (polled[kKeys].revents != 0 && owns_terminal()) {
    std::array<char, 256> line;
    reads_keys_ = ::read(STDIN_FILENO, line.data(), line.size()) > 0;
    events.toggle = reads_keys_;
  }
  if (polled[kExit].revents != 0) {
    exits_.pop_back();
    events.ended = exits_.empty();
  }
  if (launch_ != nullptr && launch_->status()) events.ended = true;
  return events;
}

void Controls::read_signals(Events& events) {
  for (signalfd_siginfo info{}; ::read(signals_.get(), &info, sizeof info) == sizeof info;) {
    const auto signal = static_cast<int>(info.ssi_signo);
    events.start |= signal == SIGUSR1;
    events.stop |= signal == SIGUSR2;
    if (signal == SIGCHLD && launch_ != nullptr) launch_->reap();
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP) {
      events.quit = true;
      if (launch_ != nullptr) launch_->relay(signal);
    }
  }
}

}  // namespace stackshot
