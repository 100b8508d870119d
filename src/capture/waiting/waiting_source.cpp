#include "stackshot/capture/waiting/waiting_source.hpp"

#include "stackshot/capture/still_copy.hpp"
#include "stackshot/capture/waiting/thread_probe.hpp"

namespace stackshot {

using Outcome = SnapshotRequest::Outcome;

void WaitingSource::take(std::span<SnapshotRequest* const> requests) {
  for (SnapshotRequest* request : requests) request->outcome = look_at(*request);
}

Outcome WaitingSource::look_at(SnapshotRequest& request) {
  ThreadProbe& probe = *request.thread->probe;
  if (request.want != SnapshotRequest::Want::changes) probe.forget_last_copy();
  if (probe.has_not_run()) return Outcome::unchanged;
  const auto activity = probe.activity();
  if (!activity) return Outcome::gone;
  if (probe.is_in_same_write()) {
    request.snapshot.waiting = !activity->running;
    return Outcome::same_write;
  }
  probe.forget_last_copy();
  return activity->running ? Outcome::running : copy(request);
}

Outcome WaitingSource::copy(SnapshotRequest& request) {
  ThreadProbe& probe = *request.thread->probe;
  copier_->prepare(request.thread->bounds);
  const auto mark = probe.run_mark();
  const auto wait = probe.activity();
  if (!mark || !wait || wait->running) return Outcome::woke;

  Snapshot snapshot{.taken = Clock::now(),
                    .registers = wait->call ? arch::registers_in_syscall(*wait->call, wait->pc, wait->sp)
                                            : arch::Registers(wait->pc, wait->sp),
                    .call = wait->call,
                    .waiting = true};
  if (!copy_still_thread(*copier_, *request.thread, snapshot) || !probe.keep_copy(*mark, *wait))
    return Outcome::woke;
  copier_->fill(snapshot);
  // A thread that has ended since still gave a snapshot.
  if (const auto stat = probe.stat()) {
    if (stat->is_dying && probe.has_not_run()) return Outcome::gone;
    snapshot.stopped = stat->state == 'T';
    snapshot.in_page_fault = !wait->call && stat->state == 'D';
    snapshot.thread_name = stat->name;
    snapshot.counters = probe.counters(*stat);
  }
  request.snapshot = std::move(snapshot);
  return Outcome::taken;
}

}  // namespace stackshot
