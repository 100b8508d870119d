#include "stackshot/capture/ptrace/stopper.hpp"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/capture/ptrace/leak_check.hpp"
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

/// Looks once more at the last moment, since every microsecond between the look and the stop is a chance to
/// break a call that the thread has entered meanwhile. With no request, any stop that does no harm will do.
bool may_stop_now(ThreadProbe& probe, const SnapshotRequest* request, const TaskStat& stat) {
  const Time deadline = Clock::now() + (request != nullptr ? request->patience : Duration());
  while (const auto activity = probe.activity()) {
    const bool waits_harmlessly =
        (activity->call && arch::stop_is_invisible(*activity->call)) || stat.state == 'T';
    if (request == nullptr) return activity->running || waits_harmlessly;
    if (request->want == SnapshotRequest::Want::all_registers) return waits_harmlessly;
    if (activity->running) return true;
    // A thread that wakes from a transfer is likely to be still inside it.
    const bool transfers =
        activity->call && arch::shortening_of(*activity->call) == arch::Shortening::unless_nonblocking;
    if (transfers || Clock::now() >= deadline) break;
  }
  return false;
}

void set_outcome(SnapshotRequest* request, Outcome outcome) {
  if (request != nullptr) request->outcome = outcome;
}

}  // namespace

bool Stopper::stop_each(std::span<SnapshotRequest* const> requests) {
  awaited_.reserve(requests.size());
  all_released_ = true;
  std::vector<Stop> stops;
  std::map<pid_t, std::vector<Stop>> leak_checked;
  for (SnapshotRequest* request : requests) {
    ThreadProbe& probe = *request->thread->probe;
    if (auto stop = prepare(probe, request)) {
      (may_check_for_leaks(stop->stat) ? leak_checked[probe.process().pid()] : stops)
          .push_back(std::move(*stop));
    }
  }
  // A thread that shares our processor may take it from us once it is released, for a whole time slice. No
  // other must be held by then.
  const auto beside_us = std::stable_partition(
      stops.begin(), stops.end(),
      [ours = ::sched_getcpu()](const Stop& stop) { return stop.stat.processor != ours; });
  for (const std::span<Stop> group :
       {std::span(stops.begin(), beside_us), std::span(beside_us, stops.end())}) {
    for (const Stop& stop : group) stop_promptly(stop);
    serve_awaited();
  }
  for (auto& [pid, of_process] : leak_checked) stop_behind_leader(std::move(of_process));
  return all_released_;
}

std::optional<Stopper::Stop> Stopper::prepare(ThreadProbe& probe, SnapshotRequest* request) {
  set_outcome(request, Outcome::gone);
  probe.forget_last_copy();
  auto stat = probe.recent_stat();
  if (!stat || stat->is_dying) return std::nullopt;
  if (request != nullptr) copier_->prepare(request->thread->bounds);
  const ThreadCounters counters = probe.counters(*stat);
  return Stop{&probe, request, std::move(*stat), counters};
}

// One at a time, as long as they stop promptly. One that first needs a processor does not hold up the rest.
void Stopper::stop_promptly(const Stop& stop) {
  // A rehearsal brings the stack into our cache. Not while another may stop at any moment, and wait for us.
  // One that shares our processor waits for us already, and can stop only once we leave it.
  const bool is_alone = awaited_.empty();
  const bool is_elsewhere = stop.stat.processor != ::sched_getcpu();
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

  // Patience would put time between the check and the stop.
  for (const Stop& stop : stops) stop.request->patience = {};
  if (leader && leader->request != nullptr) leader->request->patience = {};
  // A fresh time slice makes it unlikely that we lose the processor between those two.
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

void Stopper::interrupt(Stop stop) {
  const pid_t tid = stop.probe->tid();
  if (!may_stop_now(*stop.probe, stop.request, stop.stat)) return set_outcome(stop.request, Outcome::waiting);
  if (::ptrace(PTRACE_SEIZE, tid, 0, 0) != 0)
    return set_outcome(stop.request, errno == EPERM ? Outcome::refused : Outcome::gone);
  // An interrupt ends a core dump, and a seize does not. From here on a fatal signal stops the thread first.
  if (stop.probe->stat().value_or(TaskStat()).is_dying) {
    all_released_ = false;
    return log_decision("thread {}: not stopped, since it is dying", tid);
  }
  stop.interrupted = Clock::now();
  ::ptrace(PTRACE_INTERRUPT, tid, 0, 0);
  set_outcome(stop.request, Outcome::stuck);
  awaited_.push_back(std::move(stop));
}

void Stopper::serve_awaited() {
  while (!awaited_.empty() && (serve_one(true) || (errno == EINTR && any_may_still_stop()))) {
  }
  // With no tracee left, they have died, or taken another id in an exec.
  const Outcome outcome = errno == ECHILD ? Outcome::gone : Outcome::stuck;
  for (const Stop& stop : awaited_) set_outcome(stop.request, outcome);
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
  if (found == awaited_.end()) return StoppedThread(*status).release();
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
  std::optional<Snapshot> snapshot = held.read(stop.probe->process());
  bool copied = false;
  if (snapshot && thread != nullptr) {
    snapshot->taken = stopped;
    if (thread->reader->wants_vector_registers()) snapshot->vector_registers = held.vector_registers();
    copied = copy_still_thread(*copier_, *thread, *snapshot, /*reuse=*/true);
  }
  all_released_ &= held.release();
  const Time released = Clock::now();

  Duration pause = released - stop.interrupted;
  if (stopped - stop.interrupted > kPromptStop)
    pause -= stop.probe->scheduling().queued - stop.counters.queued;
  totals_.stops += 1;
  totals_.paused += std::clamp(pause, released - stopped, released - stop.interrupted);
  if (copied) copier_->fill(*snapshot);
  if (snapshot) count_disturbance(*snapshot, stop);
  if (!copied) return;
  snapshot->thread_name = stop.stat.name;
  snapshot->counters = stop.counters;
  stop.request->snapshot = std::move(*snapshot);
  stop.request->outcome = Outcome::taken;
}

void Stopper::count_disturbance(const Snapshot& snapshot, const Stop& stop) {
  const bool lost_progress = snapshot.care == Snapshot::Care::restarted && stop.request != nullptr &&
                             stop.request->thread->spared.note_restart(snapshot);
  if (snapshot.care != Snapshot::Care::disturbed && !lost_progress) return;
  log_decision("thread {}: the stop disturbed {}", stop.probe->tid(),
               arch::syscall_name(snapshot.call->number));
  totals_.disturbed[snapshot.call->number] += 1;
  totals_.short_transfers += snapshot.waiting ? 0 : 1;
}

bool Stopper::any_may_still_stop() {
  // One that waits is in a sleep that nothing interrupts, such as a vfork parent's, or has stopped just now.
  const auto may_stop = [](const Stop& stop) {
    const auto activity = stop.probe->activity();
    return activity && activity->running && Clock::now() - stop.interrupted < kLongestWait;
  };
  return std::ranges::any_of(awaited_, may_stop) || serve_one(false);
}

}  // namespace stackshot
