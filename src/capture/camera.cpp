#include "stackshot/capture/camera.hpp"

#include <algorithm>

#include "stackshot/capture/look.hpp"
#include "stackshot/capture/perf/perf_source.hpp"
#include "stackshot/capture/ptrace/tracer.hpp"

namespace stackshot {
namespace {

using Outcome = SnapshotRequest::Outcome;

/// A wait that takes longer to come round again ends too seldom during a copy to matter.
constexpr Duration kPatience = std::chrono::milliseconds(2);
/// Each is outrun only if it finds the thread at the very end of a wait.
constexpr int kMostLooks = 100;

bool woke_during_copy(const SnapshotRequest* request) {
  return request->outcome == Outcome::outrun && request->look && !request->look->running;
}

}  // namespace

Camera::Camera(bool no_stop) : tracer_(std::make_unique<Tracer>(copier_)) {
  if (!no_stop) return;
  check_perf_access();
  perf_ = std::make_unique<PerfSource>(copier_);
}

Camera::~Camera() = default;

void Camera::repeat(const std::function<bool()>& step) { tracer_->repeat(step); }

PauseTotals Camera::take_totals() { return tracer_->take_totals(); }

void Camera::rest() {
  if (perf_) perf_->close_events();
}

SnapshotSource& Camera::source() { return perf_ ? static_cast<SnapshotSource&>(*perf_) : *tracer_; }

void Camera::take(std::span<SnapshotRequest* const> requests) {
  std::vector<SnapshotRequest*> unread;
  for (SnapshotRequest* request : requests) {
    if (woke_during_copy(request)) continue;  // The caller asks for the same wait.
    if (request->want == SnapshotRequest::Want::changes && request->thread->probe->has_not_run()) {
      request->outcome = Outcome::unchanged;
    } else {
      unread.push_back(request);
    }
  }
  source().take(unread);
  await_same_waits(requests);
  unread.assign(requests.begin(), requests.end());
  for (int looks = 1; looks < kMostLooks && !unread.empty(); ++looks) {
    std::erase_if(unread, [](const SnapshotRequest* request) { return request->outcome != Outcome::outrun; });
    source().take(unread);
  }

  for (SnapshotRequest* request : requests) {
    // One that does not stop may be in a sleep that nothing interrupts.
    if (request->outcome == Outcome::stuck && look_finds_running(copier_, *request))
      request->outcome = Outcome::stuck;
    if (request->outcome == Outcome::outrun) request->outcome = Outcome::stuck;
    if (request->outcome == Outcome::gone && request->look) request->outcome = Outcome::lost;
  }
}

// To take such a thread wherever it has gone would lose every wait that is about as short as a copy.
void Camera::await_same_waits(std::span<SnapshotRequest* const> requests) {
  for (const Time deadline = Clock::now() + kPatience;
       std::ranges::any_of(requests, woke_during_copy) && Clock::now() < deadline;) {
    for (SnapshotRequest* request : requests) {
      if (woke_during_copy(request) && copy_in_same_wait(copier_, *request) && woke_during_copy(request))
        take_in_same_call(*request);
    }
  }
}

// A long write to a pipe waits many times, each too briefly for a copy, and runs in between.
void Camera::take_in_same_call(SnapshotRequest& request) {
  const Activity wait = *request.look;
  source().take_one(request);
  if (request.is_taken_elsewhere_than(wait) || request.outcome == Outcome::outrun)
    request.ask_for_same_wait(wait);
}

}  // namespace stackshot
