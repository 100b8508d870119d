#include "stackshot/capture/choosing_source.hpp"

#include "stackshot/capture/perf/perf_event.hpp"
#include "stackshot/capture/waiting/thread_probe.hpp"

namespace stackshot {
namespace {

/// Such a thread may end before a perf event is ready for it, and a stop holds it until it has been read. The
/// ticks decide alone where the kernel counts no turns.
bool is_newborn(const TaskStat& stat, const Scheduling& scheduling) {
  return stat.user_ticks + stat.kernel_ticks == 0 && scheduling.turns <= 1 &&
         scheduling.running < std::chrono::milliseconds(1);
}

bool is_better_glimpsed(CapturedThread& thread) {
  if (perf_access() == PerfAccess::none) return false;
  StopRisk& risk = thread.risk;
  const auto stat = thread.probe->recent_stat();
  if (stat) risk.note_times(from_ticks(stat->user_ticks), from_ticks(stat->kernel_ticks));
  const Scheduling scheduling = thread.probe->scheduling();
  risk.note_turns(scheduling.turns);
  if (risk.makes_delicate_call()) return true;
  if (stat && is_newborn(*stat, scheduling)) return false;
  return risk.is_much_in_kernel() || risk.sleeps_unseen();
}

}  // namespace

void ChoosingSource::take(std::span<SnapshotRequest* const> requests) {
  using Request = SnapshotRequest;
  std::vector<Request*> to_glimpse;
  std::vector<Request*> to_stop;
  for (Request* request : requests) {
    if (request->needs_stop()) {
      request->outcome = Request::Outcome::refused;
      if (request->want == Request::Want::all_registers || !request->thread->risk.makes_delicate_call())
        to_stop.push_back(request);
    } else {
      (is_better_glimpsed(*request->thread) || stopping_ == nullptr ? to_glimpse : to_stop)
          .push_back(request);
    }
  }
  if (stopping_ == nullptr) return glimpsing_->take(to_glimpse);
  stopping_->take(to_stop);
  glimpsing_->take(to_glimpse);
  std::erase_if(to_glimpse,
                [](const Request* request) { return request->outcome != Request::Outcome::unarmed; });
  stopping_->take(to_glimpse);
}

}  // namespace stackshot
