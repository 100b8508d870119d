#include "stackshot/capture/sparing_source.hpp"

#include <algorithm>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/capture/waiting/thread_probe.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

/// A thread can enter a call between the look and the stop. Each time that happens, it must have kept away
/// from its marks for twice as long before it is stopped.
Duration time_away_needed(int disturbances) {
  return disturbances < 2 ? Duration() : std::chrono::microseconds(25 << std::min(disturbances, 7));
}

}  // namespace

void SparingSource::take(std::span<SnapshotRequest* const> requests) {
  std::vector<SnapshotRequest*> unmarked;
  for (SnapshotRequest* request : requests) {
    const SparedCalls& spared = request->thread->spared;
    if (spared.marks().empty() || request->want == SnapshotRequest::Want::all_registers) {
      unmarked.push_back(request);
    } else if (!spare(*request)) {
      // A thread that we wait for would be stopped as it wakes, inside its call.
      if (spared.most_disturbances() > 0) request->patience = {};
      if (spared.most_disturbances() > 0 || spared.barely_runs()) {
        stopping_->take_one(*request);
      } else {
        unmarked.push_back(request);
      }
    }
  }
  stopping_->take(unmarked);
}

bool SparingSource::spare(SnapshotRequest& request) {
  CapturedThread& thread = *request.thread;
  const auto stat = thread.probe->stat();
  if (!stat || stat->is_dying) return false;
  const ThreadCounters counters = thread.probe->counters(*stat);
  thread.spared.note_counters(counters);

  std::optional<Snapshot> snapshot;
  const Time deadline = Clock::now() + time_away_needed(thread.spared.most_disturbances());
  do {
    snapshot = copy_at_a_mark(thread);
  } while (!snapshot && Clock::now() < deadline);
  if (thread.spared.has_left_quietly(snapshot.has_value()) || !snapshot) return false;

  if (thread.reader->needs_copy(*snapshot)) thread.reader->copy(thread.tid, *snapshot);
  log_decision("thread {}: not stopped, to spare {}", thread.tid, arch::syscall_name(snapshot->call->number));
  snapshot->thread_name = stat->name;
  snapshot->counters = counters;
  thread.probe->forget_last_copy();
  request.snapshot = std::move(*snapshot);
  request.outcome = SnapshotRequest::Outcome::taken;
  return true;
}

std::optional<Snapshot> SparingSource::copy_at_a_mark(const CapturedThread& thread) {
  const bool is_sure = thread.spared.barely_runs();
  copier_->prepare(thread.bounds);
  for (const CallMark& mark : thread.spared.marks()) {
    if (!is_sure && mark.disturbances == 0) continue;
    Snapshot snapshot{.taken = Clock::now(),
                      .registers = mark.registers,
                      .call = mark.call,
                      .care = is_sure ? Snapshot::Care::spared : Snapshot::Care::spared_in_doubt};
    if (!copier_->copy(thread.tid, mark.registers.sp(), thread.bounds)) break;
    copier_->fill(snapshot);
    if (mark.is_on(snapshot)) return snapshot;
  }
  return std::nullopt;
}

}  // namespace stackshot
