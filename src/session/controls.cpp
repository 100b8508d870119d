#include "stackshot/session/controls.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "stackshot/support/error.hpp"
#include "stackshot/support/signal_mask.hpp"

namespace stackshot {
namespace {

constexpr int kMillisecondsBetweenLooks = 500;

bool has_handling(int signal, void (*handling)(int)) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler == handling;
}

/// All that would end us (signal(7), "Standard signals"), and two more: SIGCHLD, and SIGCONT, which may mean
/// `fg`. A fault of our own ends us all the same.
sigset_t signals_to_take() {
  sigset_t taken;
  ::sigfillset(&taken);
  for (const int harmless : {SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH}) ::sigdelset(&taken, harmless);
  for (int signal = 1; signal < NSIG; ++signal) {
    if (!has_handling(signal, SIG_DFL) && !has_handling(signal, SIG_IGN)) ::sigdelset(&taken, signal);
  }
  return taken;
}

/// Reading the terminal from the background would suspend us: credentials(7), on sessions.
bool owns_terminal() { return ::tcgetpgrp(STDIN_FILENO) == ::getpgrp(); }

}  // namespace

Controls::Controls() {
  const sigset_t ours = signals_to_take();
  ::sigprocmask(SIG_BLOCK, &ours, &first_mask_);
  signals_ = Descriptor(::signalfd(-1, &ours, SFD_NONBLOCK | SFD_CLOEXEC));
  // Unlike poll's own timeout, this timer has no slack, which would let it fire together with the target's.
  timer_ = Descriptor(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
  wakes_ = Descriptor(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
  if (!signals_ || !timer_ || !wakes_)
    throw Error("cannot wait for signals: " + system_message(errno), "Check `ulimit -n`.");
}

void Controls::watch(const LiveProcess& target) {
  Descriptor exit(static_cast<int>(::syscall(SYS_pidfd_open, target.pid(), 0)));
  // That call needs Linux 5.3.
  auto process = exit ? std::nullopt : LiveProcess::open(target.pid());
  if (process) return looked_at_.push_back(std::move(*process));
  exits_.push_back(std::move(exit));
}

Events Controls::wait(std::optional<Time> until) {
  const itimerspec alarm{{}, to_timespec(until.value_or(Time()).time_since_epoch())};
  ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &alarm, nullptr);
  return collect(-1);
}

void Controls::wake() const { ::eventfd_write(wakes_.get(), 1); }

Events Controls::collect(int timeout) {
  constexpr std::size_t kSignals = 0, kKeys = 1, kExit = 2, kWake = 3;
  // Setting how SIGCHLD is handled drops one that is pending, so the signal alone is not enough.
  if (launch_ != nullptr && launch_->reap()) timeout = 0;
  if (timeout < 0 && !looked_at_.empty()) timeout = kMillisecondsBetweenLooks;
  // All targets must end, so watching one at a time is enough.
  std::array<pollfd, 5> polled{{{signals_.get(), POLLIN, 0},
                                {reads_keys_ && owns_terminal() ? STDIN_FILENO : -1, POLLIN, 0},
                                {exits_.empty() ? -1 : exits_.back().get(), POLLIN, 0},
                                {wakes_.get(), POLLIN, 0},
                                {timer_.get(), POLLIN, 0}}};
  ::poll(polled.data(), polled.size(), timeout);

  Events events;
  if (polled[kSignals].revents != 0) {
    // One batch only, since more may come as fast as we pass them on.
    std::array<signalfd_siginfo, NSIG> batch;
    const ssize_t size = ::read(signals_.get(), batch.data(), sizeof batch);
    for (std::size_t at = 0; size > 0 && at < static_cast<std::size_t>(size) / sizeof batch[0]; ++at)
      note_signal(batch[at], events);
  }
  if (eventfd_t count = 0; polled[kWake].revents != 0) ::eventfd_read(wakes_.get(), &count);
  if (polled[kKeys].revents != 0 && owns_terminal()) {
    std::array<char, 256> line;
    reads_keys_ = ::read(STDIN_FILENO, line.data(), line.size()) > 0;
    events.toggle = reads_keys_;
  }
  const bool was_watching = !exits_.empty() || !looked_at_.empty();
  if (polled[kExit].revents != 0) exits_.pop_back();
  while (timeout != 0 && !looked_at_.empty() && looked_at_.back().has_ended()) looked_at_.pop_back();
  events.ended = was_watching && exits_.empty() && looked_at_.empty();
  if (launch_ != nullptr && launch_->exit()) events.ended = true;
  return events;
}

void Controls::note_signal(const signalfd_siginfo& info, Events& events) {
  const auto signal = static_cast<int>(info.ssi_signo);
  const bool is_from_kernel = info.ssi_code == SI_KERNEL;
  events.start |= signal == SIGUSR1;
  events.stop |= signal == SIGUSR2;
  was_interrupted_ |= signal == SIGINT && is_from_kernel;
  if (signal == SIGCHLD && launch_ != nullptr) launch_->reap();
  if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGCHLD || signal == SIGCONT) return;

  // A write of ours that fails says so itself.
  const bool is_of_a_write = signal == SIGPIPE || signal == SIGXFSZ;
  if (is_of_a_write && (launch_ == nullptr || static_cast<pid_t>(info.ssi_pid) == ::getpid())) return;
  if (signal == SIGXCPU && is_from_kernel) {
    // The command has a limit of its own. Ours will soon kill us.
    tell("the sampler has used up its processor time, and ends the window", "See `ulimit -t`.");
    events.quit = true;
    return;
  }
  // It is for a launched command to say whether any other signal is fatal.
  const bool is_fatal = launch_ == nullptr || launch_->exit() || signal == SIGHUP;
  events.quit |= signal == SIGINT || signal == SIGTERM || (is_fatal && !has_handling(signal, SIG_IGN));
  if (launch_ != nullptr) launch_->relay(info);
}

}  // namespace stackshot
