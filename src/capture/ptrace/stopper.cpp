#include "stackshot/capture/ptrace/stopper.hpp"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/process/live/calls.hpp"

namespace stackshot {
namespace {

using namespace std::chrono_literals;
using Outcome = StopRequest::Outcome;

/// A thread that is on a processor stops within this time. Watching for that, rather than sleeping, keeps
/// our own wake-up out of its pause.
constexpr Duration kPromptStop = 40us;
/// A thread that is ready to run stops once it gets a processor, which on a crowded machine takes a while.
constexpr Duration kLongestWait = 2s;

// The kernel's own results for a call that it will make again. A program never sees them.
constexpr long kRestartFirst = -512;
constexpr long kRestartUnlessHandled = -514;
constexpr long kRestartLast = -516;

bool transfer_registers(__ptrace_request request, pid_t tid, arch::KernelRegisters& registers) {
  iovec place{&registers.raw, sizeof registers.raw};
  return ::ptrace(request, tid, NT_PRSTATUS, &place) == 0 && place.iov_len == sizeof registers.raw;
}

bool detach(const WaitStatus& stop) {
  const long signal = stop.kind == WaitStatus::Kind::signal_stop ? stop.signal : 0;
  return ::ptrace(PTRACE_DETACH, stop.tid, 0, signal) == 0;
}

/// Looks once more at the last moment, since every microsecond between the look and the stop is a chance to
/// break a call that the thread has entered meanwhile.
bool may_stop_now(const StopRequest& request) {
  const Time deadline = Clock::now() + request.patience;
  while (const auto activity = request.thread->activity()) {
    if (request.when == StopRequest::When::waiting_harmlessly) {
      return (activity->call && arch::stop_is_invisible(*activity->call)) ||
             request.thread->stat().value_or(TaskStat()).state == 'T';
    }
    if (activity->running) return true;
    // A thread that wakes from a transfer is likely to be still inside it.
    if ((activity->call && arch::shortening_of(*activity->call) == arch::Shortening::unless_nonblocking) ||
        Clock::now() >= deadline)
      break;
  }
  return false;
}

}  // namespace

bool Stopper::stop_each(std::span<StopRequest> requests) {
  awaited_.clear();
  awaited_.reserve(requests.size());
  all_released_ = true;
  for (const StopRequest& request : requests) copier_->prepare(*request.bounds);

  // One at a time, as long as they stop promptly. One that first needs a processor does not hold up the rest.
  for (StopRequest& request : requests) {
    interrupt(request);
    // One that shares our processor can stop only once we leave it.
    const bool is_beside_us = request.thread->processor() != ::sched_getcpu();
    const Time move_on = Clock::now() + (is_beside_us ? kPromptStop : Duration());
    while (!awaited_.empty() &&
           (serve_one(WNOHANG) || (request.outcome == Outcome::stuck && Clock::now() < move_on))) {
    }
  }
  while (!awaited_.empty() && (serve_one(0) || (errno == EINTR && any_may_still_stop()))) {
  }
  if (errno == ECHILD) {
    // They have died, or taken another id in an exec.
    for (const Awaited& awaited : awaited_) awaited.request->outcome = Outcome::not_stopped;
  }
  return all_released_ && awaited_.empty();
}

void Stopper::interrupt(StopRequest& request) {
  const Duration without_processor = request.thread->time_without_processor();
  // A rehearsal brings the stack into our cache. Not while another may stop at any moment, and wait for us.
  if (awaited_.empty()) copier_->copy_likely(request.thread->tid(), *request.bounds);
  if (!may_stop_now(request)) return;
  if (::ptrace(PTRACE_SEIZE, request.thread->tid(), 0, 0) != 0) {
    if (errno == EPERM) request.outcome = Outcome::refused;
    return;
  }
  request.outcome = Outcome::stuck;
  awaited_.push_back({&request, Clock::now(), without_processor});
  ::ptrace(PTRACE_INTERRUPT, request.thread->tid(), 0, 0);
}

bool Stopper::serve_one(int wait_flags) {
  // WNOWAIT leaves a signal with the kernel, so that it is still delivered if we are killed now.
  const auto stop = wait_for(0, WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD | wait_flags);
  if (!stop) return false;
  const auto found =
      std::ranges::find(awaited_, stop->tid, [](const Awaited& one) { return one.request->thread->tid(); });
  if (found == awaited_.end()) {
    // One that we had given up on, or that called exec and now goes by its leader's id.
    return detach(*stop);
  }
  copy_and_release(*stop, *found);
  awaited_.erase(found);
  return true;
}

void Stopper::copy_and_release(const WaitStatus& stop, const Awaited& awaited) {
  StopRequest& request = *awaited.request;
  const Time stopped = Clock::now();
  // The kernel gives the registers only once the thread has left its processor, which takes as long as a
  // copy.
  copier_->copy_likely(stop.tid, *request.bounds);
  arch::KernelRegisters kernel;
  const bool has_registers = transfer_registers(PTRACE_GETREGSET, stop.tid, kernel);
  const auto call = has_registers ? kernel.syscall() : std::nullopt;
  const long result = kernel.syscall_result();
  if (call && result == -EINTR && stop.kind != WaitStatus::Kind::group_stop && arch::restarts_safely(*call)) {
    // Our stop broke this wait. The kernel now makes the call again, unless a real signal has a handler to
    // run.
    kernel.set_syscall_result(kRestartUnlessHandled);
    transfer_registers(PTRACE_SETREGSET, stop.tid, kernel);
  }
  const arch::Registers registers = kernel.all();
  const bool copied = has_registers && registers.sp() != 0 &&
                      copier_->copy(stop.tid, registers.sp(), *request.bounds, /*reuse=*/true);
  all_released_ &= detach(stop);
  const Time released = Clock::now();

  Duration pause = released - awaited.interrupted;
  if (stopped - awaited.interrupted > kPromptStop) {
    pause -= request.thread->time_without_processor() - awaited.without_processor;
  }
  totals_.stops += 1;
  totals_.paused += std::clamp(pause, released - stopped, released - awaited.interrupted);
  if (call && CallInspector(request.thread->process(), stop.tid, *call).was_cut_short(result)) {
    totals_.short_transfers += 1;
  }

  request.outcome = copied ? Outcome::copied : Outcome::unreadable;
  if (!copied) return;
  const bool wait_was_broken =
      call && (result == -EINTR || (result <= kRestartFirst && result >= kRestartLast));
  request.snapshot =
      copier_->filling({.taken = stopped,
                        .registers = registers,
                        .call = call,
                        .waiting = wait_was_broken || stop.kind == WaitStatus::Kind::group_stop});
}

bool Stopper::any_may_still_stop() {
  // One that waits is in a sleep that nothing interrupts, such as a vfork parent's, or has stopped just now.
  const auto may_stop = [](const Awaited& one) {
    const auto activity = one.request->thread->activity();
    return activity && activity->running && Clock::now() - one.interrupted < kLongestWait;
  };
  return std::ranges::any_of(awaited_, may_stop) || serve_one(WNOHANG);
}

}  // namespace stackshot
