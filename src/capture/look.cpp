#include "stackshot/capture/look.hpp"

#include "stackshot/capture/still_copy.hpp"
#include "stackshot/capture/waiting/thread_probe.hpp"

namespace stackshot {
namespace {

using Outcome = SnapshotRequest::Outcome;

std::optional<Activity> look_at(SnapshotRequest& request) {
  ThreadProbe& probe = *request.thread->probe;
  probe.forget_last_copy();
  const auto scheduling = probe.scheduling();
  request.scheduling = scheduling.value_or(Scheduling());
  return scheduling ? probe.activity() : std::nullopt;
}

Outcome copy_asleep(StackCopier& copier, SnapshotRequest& request, const Activity& wait) {
  ThreadProbe& probe = *request.thread->probe;
  Snapshot snapshot{.taken = Clock::now(),
                    .registers = wait.call ? arch::registers_in_syscall(*wait.call, wait.pc, wait.sp)
                                           : arch::Registers(wait.pc, wait.sp),
                    .call = wait.call,
                    .waiting = true};
  if (!copy_still_thread(copier, *request.thread, snapshot) || !probe.keep_copy(request.scheduling))
    return Outcome::outrun;
  copier.fill(snapshot);
  // A thread that has ended since still gave a snapshot.
  if (const auto stat = probe.stat()) {
    if (stat->is_dying && probe.has_not_run()) return Outcome::gone;
    snapshot.stopped = stat->state == 'T';
    snapshot.in_page_fault = !wait.call && stat->state == 'D';
    snapshot.thread_name = stat->name;
    snapshot.counters = counters_of(*stat, request.scheduling);
  }
  request.snapshot = std::move(snapshot);
  return Outcome::taken;
}

}  // namespace

bool look_finds_running(StackCopier& copier, SnapshotRequest& request) {
  copier.prepare(request.thread->bounds);
  request.outcome = Outcome::gone;
  const auto activity = look_at(request);
  if (!activity) return false;
  request.look = activity;
  if (!activity->running) request.outcome = copy_asleep(copier, request, *activity);
  return activity->running;
}

bool copy_in_same_wait(StackCopier& copier, SnapshotRequest& request) {
  const auto now = look_at(request);
  if (!now) request.outcome = Outcome::gone;
  if (!now || now->running || now->pc != request.look->pc || now->sp != request.look->sp) return false;
  request.outcome = copy_asleep(copier, request, *now);
  return true;
}

}  // namespace stackshot
