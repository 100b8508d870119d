#include "stackshot/capture/choosing_source.hpp"

#include "stackshot/capture/perf/perf_event.hpp"
#include "stackshot/capture/waiting/thread_probe.hpp"

namespace stackshot {
namespace {

bool is_better_glimpsed(CapturedThread& thread) {
  if (perf_access() == PerfAccess::none) return false;
  StopRisk& risk = thread.risk;
  if (const auto stat = thread.probe->recent_stat())
    risk.note_times(from_ticks(stat->user_ticks), from_ticks(stat->kernel_ticks));
  risk.note_turns(thread.probe->scheduling().turns);
  return risk.is_much_in_kernel() || risk.sleeps_unseen() || risk.makes_delicate_call();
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
