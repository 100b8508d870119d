#include "stackshot/capture/ptrace/stopper.hpp"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/capture/look.hpp"
#include "stackshot/capture/ptrace/leak_check.hpp"
#include "stackshot/capture/ptrace/rest_of_call.hpp"
#include "stackshot/capture/ptrace/stopped_thread.hpp"
#include "stackshot/capture/still_copy.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

using namespace std::chrono_literals;
using Outcome = SnapshotRequest::Outcome;

/// A thread that is on a processor stops within this time. Watching for that, rather than sleeping, keeps
/// our own wake-up out of its pause.
constexpr Duration kPromptStop = 40us;
/// To sleep can cost a whole time slice where every processor is busy, which is worth a longer watch.
constexpr Duration kLongestSpin = 150us;
/// A thread that is ready to run stops once it gets a processor, which on a crowded machine takes a while.
constexpr Duration kLongestWait = 2s;

/// The stop that is on its way will cut it, even if we are no longer there to mend that.
bool is_in_transfer(const ThreadProbe& probe, const Activity& activity) {
  std::optional<arch::StubWork> unused;
  return activity.call &&
         plan_rest(probe.process(), probe.tid(), {*activity.call, 1}, unused) == Remedy::stub;
}

void set_outcome(SnapshotRequest* request, Outcome outcome) {
  if (request != nullptr) request->outcome = outcome;
}

}  // namespace

bool Stopper::stop_each(std::span<SnapshotRequest* const> requests) {
  awaited_.reserve(requests.size());
  all_released_ = true;
  // A thread that shares our processor may take it from us once it is released, for a whole time slice. No
  // other must be held by then.
  std::vector<SnapshotRequest*> in_order(requests.begin(), requests.end());
  const auto beside_us = std::stable_partition(in_order.begin(), in_order.end(),
                                               [ours = ::sched_getcpu()](const SnapshotRequest* request) {
                                                 return request->thread->probe->last_processor() != ours;
                                               });
  std::map<pid_t, std::vector<Stop>> leak_checked;
  for (const std::span<SnapshotRequest*> group :
       {std::span(in_order.begin(), beside_us), std::span(beside_us, in_order.end())}) {
    for (SnapshotRequest* request : group) {
      auto stop = prepare(*request->thread->probe, request);
      if (stop && !may_check_for_leaks(stop->stat)) {
        stop_promptly(*stop);
      } else if (stop && is_to_be_stopped(*stop)) {
        leak_checked[stop->probe->process().pid()].push_back(std::move(*stop));
      }
    }
    serve_awaited();
  }
  for (auto& [pid, of_process] : leak_checked) stop_behind_leader(std::move(of_process));
  return all_released_;
}

std::optional<Stopper::Stop> Stopper::prepare(ThreadProbe& probe, SnapshotRequest* request) {
  set_outcome(request, Outcome::gone);
  auto stat = probe.stat();
  if (!stat || stat->is_dying) return std::nullopt;
  return Stop{&probe, request, std::move(*stat)};
}

// One at a time, as long as they stop promptly. One that first needs a processor does not hold up the rest.
void Stopper::stop_promptly(const Stop& stop) {
  // A rehearsal brings the stack into our cache. Not while another may stop at any moment, and wait for us.
  // One that shares our processor waits for us already, and can stop only once we leave it.
  const bool is_alone = awaited_.empty();
  const bool is_elsewhere = stop.stat.processor != ::sched_getcpu();
  copier_->prepare(stop.request->thread->bounds);
  if (is_alone && is_elsewhere) copier_->copy_likely(stop.probe->tid(), stop.request->thread->bounds);
  interrupt(stop);
  const Time move_on = Clock::now() + (!is_elsewhere ? Duration() : is_alone ? kLongestSpin : kPromptStop);
  while (!awaited_.empty() &&
         (serve_one(false) || (stop.request->outcome == Outcome::stuck && Clock::now() < move_on))) {
  }
}

// It is nearly always the leader that exits, and while that is interrupted no leak check can start.
void Stopper::stop_behind_leader(std::vector<Stop> stops) {
  const LiveProcess& process = stops[0].probe->process();
  ThreadProbe leader_probe(process, process.pid());
  const auto asked = std::ranges::find_if(stops, [](const Stop& stop) { return stop.probe->is_leader(); });
  const std::optional<Stop> leader = asked != stops.end() ? *asked : prepare(leader_probe, nullptr);
  if (asked != stops.end()) stops.erase(asked);
  std::vector<pid_t> others(stops.size());
  std::ranges::transform(stops, others.begin(), [](const Stop& stop) { return stop.probe->tid(); });

  // A fresh time slice makes it unlikely that we lose the processor between the check and the stop.
  const timespec moment{0, 1};
  ::nanosleep(&moment, nullptr);
  if (is_leak_check_near(leader ? *leader->probe : leader_probe, others)) {
    log_decision("process {}: not stopped, since its leak check has begun", process.pid());
    for (const Stop& stop : stops) stop.request->outcome = Outcome::refused;
    if (leader) set_outcome(leader->request, Outcome::refused);
    return;
  }
  if (leader) interrupt(*leader);
  if (!awaited_.empty()) held_leader_ = std::exchange(awaited_, {}).front();
  for (const Stop& stop : stops) interrupt(stop);
  serve_awaited();
  if (held_leader_) awaited_.push_back(*std::exchange(held_leader_, std::nullopt));
  serve_awaited();
}

bool Stopper::is_to_be_stopped(const Stop& stop) {
  if (stop.request != nullptr && stop.request->want != SnapshotRequest::Want::all_registers)
    return look_finds_running(*copier_, *stop.request);
  set_outcome(stop.request, Outcome::refused);
  stop.probe->forget_last_copy();
  if (stop.request != nullptr) stop.request->scheduling = stop.probe->scheduling().value_or(Scheduling());
  const auto activity = stop.probe->activity();
  if (!activity || activity->running) return activity && stop.request == nullptr;
  return (activity->call && arch::stop_is_invisible(*activity->call)) || stop.stat.state == 'T';
}

void Stopper::interrupt(Stop stop) {
  const pid_t tid = stop.probe->tid();
  if (!is_to_be_stopped(stop)) return;
  set_outcome(stop.request, Outcome::gone);
  if (::ptrace(PTRACE_SEIZE, tid, 0, 0) != 0)
    return set_outcome(stop.request, errno == EPERM ? Outcome::refused : Outcome::gone);
  on_seize_(*stop.probe);
  // An interrupt ends a core dump, and a seize does not. From here on a fatal signal stops the thread first.
  if (stop.probe->stat().value_or(TaskStat()).is_dying) {
    all_released_ = false;
    return log_decision("thread {}: not stopped, since it is dying", tid);
  }
  stop.interrupted = Clock::now();
  ::ptrace(PTRACE_INTERRUPT, tid, 0, 0);
  set_outcome(stop.request, Outcome::stuck);
  if (stop.request != nullptr) stop.counters = counters_of(stop.stat, stop.request->scheduling);
  awaited_.push_back(std::move(stop));
}

void Stopper::serve_awaited() {
  while (!awaited_.empty() && (serve_one(true) || (errno == EINTR && any_may_still_stop()))) {
  }
  // With no tracee left, they have died, or taken another id in an exec.
  const Outcome outcome = errno == ECHILD ? Outcome::gone : Outcome::stuck;
  for (const Stop& stop : awaited_) {
    set_outcome(stop.request, outcome);
    if (stop.request != nullptr) stop.request->held = Clock::now() - stop.interrupted;
    const Activity activity = stop.probe->activity().value_or(Activity());
    if (activity.call && is_in_transfer(*stop.probe, activity))
      note_mending(stop.probe->tid(), Mender::Outcome::disturbed, activity.call->number, true);
  }
  all_released_ &= awaited_.empty();
  awaited_.clear();
}

std::optional<WaitStatus> Stopper::next_stop(bool may_sleep) const {
  // WNOWAIT leaves a signal with the kernel, so that it is still delivered if we are killed now. Such a wait
  // would give a held leader again and again.
  if (waitid_takes_threads() && !held_leader_)
    return wait_for(0, WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD | (may_sleep ? 0 : WNOHANG));
  const timespec pause = to_timespec(kPromptStop);
  do {
    for (const Stop& stop : awaited_) {
      if (const auto status = stop_of(stop.probe->tid())) return status;
    }
  } while (may_sleep && ::nanosleep(&pause, nullptr) == 0);
  return std::nullopt;
}

bool Stopper::serve_one(bool may_sleep) {
  const auto status = next_stop(may_sleep);
  if (!status) return false;
  const auto found =
      std::ranges::find(awaited_, status->tid, [](const Stop& stop) { return stop.probe->tid(); });
  // One that we had given up on, or that called exec and now goes by its leader's id.
  if (found == awaited_.end()) {
    StoppedThread held(*status);
    if (const auto process = LiveProcess::open(status->tid)) held.read(*process, mender_);
    return held.release();
  }
  copy_and_release(*status, *found);
  awaited_.erase(found);
  return true;
}

void Stopper::copy_and_release(const WaitStatus& status, const Stop& stop) {
  const Time stopped = Clock::now();
  const CapturedThread* thread = stop.request != nullptr ? stop.request->thread : nullptr;
  StoppedThread held(status);
  // The kernel gives the registers only once the thread has left its processor, which takes as long as a
  // copy.
  if (thread != nullptr) copier_->copy_likely(status.tid, thread->bounds);
  std::optional<Snapshot> snapshot = held.read(stop.probe->process(), mender_);
  bool copied = false;
  if (snapshot && thread != nullptr) {
    snapshot->taken = stopped;
    if (thread->reader->wants_vector_registers()) snapshot->vector_registers = held.vector_registers();
    copied = copy_still_thread(*copier_, *thread, *snapshot, /*reuse=*/true);
  }
  all_released_ &= held.release();
  const Time released = Clock::now();

  Duration pause = released - stop.interrupted;
  if (const auto after = stopped - stop.interrupted > kPromptStop ? stop.probe->scheduling() : std::nullopt)
    pause -= after->queued - stop.counters.queued;
  totals_.stops += 1;
  totals_.paused += std::clamp(pause, released - stopped, released - stop.interrupted);
  if (copied) copier_->fill(*snapshot);
  if (snapshot && snapshot->call)
    note_mending(status.tid, held.mending(), snapshot->call->number, !snapshot->waiting);
  if (!copied) return;
  stop.request->was_cut = held.mending() != Mender::Outcome::unharmed && !snapshot->waiting;
  snapshot->thread_name = stop.stat.name;
  snapshot->counters = stop.counters;
  stop.request->snapshot = std::move(*snapshot);
  stop.request->held = released - stop.interrupted;
  stop.request->outcome = Outcome::taken;
}

void Stopper::note_mending(pid_t tid, Mender::Outcome outcome, long call, bool was_short) {
  if (outcome == Mender::Outcome::unharmed) return;
  const bool is_mended = outcome == Mender::Outcome::mended;
  log_decision("thread {}: {} {}", tid, is_mended ? "mended" : "could not mend", arch::syscall_name(call));
  if (is_mended) return;
  totals_.disturbed[call] += 1;
  totals_.short_transfers += was_short ? 1 : 0;
}

bool Stopper::any_may_still_stop() {
  // One that waits is in a sleep that nothing interrupts, such as a vfork parent's, or has stopped just now.
  const auto may_stop = [](const Stop& stop) {
    const auto activity = stop.probe->activity();
    return activity && (activity->running || is_in_transfer(*stop.probe, *activity)) &&
           Clock::now() - stop.interrupted < kLongestWait;
  };
  return std::ranges::any_of(awaited_, may_stop) || serve_one(false);
}

}  // namespace stackshot
