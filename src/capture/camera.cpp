#include "stackshot/capture/camera.hpp"

#include <algorithm>
#include <iterator>

namespace stackshot {
namespace {

using namespace std::chrono_literals;
using Outcome = SnapshotRequest::Outcome;
using Want = SnapshotRequest::Want;

/// How long to wait for one thread's state to come round again, and for all threads' together. A cycle longer
/// than this changes state too seldom during a copy to matter.
constexpr Duration kPatience = 2ms;
constexpr Duration kPatienceInAll = 8ms;
/// The time for a thread whose wait we broke to get back into it.
constexpr Duration kSettling = 200us;
constexpr int kMostStops = 4;
/// A thread can change state between each look and the copy that follows, which costs it nothing.
constexpr int kMostLooks = 1000;

bool is_awake(const SnapshotRequest& request) {
  return request.outcome == Outcome::running || request.outcome == Outcome::woke;
}

/// A stop found a wait that it only broke for a moment, where the first look had found the thread running.
bool broke_a_wait(const SnapshotRequest& request) {
  return request.outcome == Outcome::taken && request.snapshot.waiting &&
         request.snapshot.care != Snapshot::Care::disturbed;
}

}  // namespace

void Camera::take(std::span<SnapshotRequest* const> requests) {
  std::vector<SnapshotRequest*> looked_at;
  std::vector<SnapshotRequest*> for_stop;
  std::ranges::partition_copy(requests, std::back_inserter(for_stop), std::back_inserter(looked_at),
                              &SnapshotRequest::needs_stop);
  of_running_->take(for_stop);
  of_waiting_->take(looked_at);

  std::vector<SnapshotRequest*> running;
  std::vector<SnapshotRequest*> woke;
  for (SnapshotRequest* request : looked_at) {
    if (!is_awake(*request)) continue;
    request->want = Want::fresh;
    request->patience = {};
    (request->outcome == Outcome::running ? running : woke).push_back(request);
  }
  of_running_->take(running);

  const Time end_of_patience = Clock::now() + kPatienceInAll;
  const auto deadline = [&] { return std::min(end_of_patience, Clock::now() + kPatience); };
  for (SnapshotRequest* request : woke) chase_waiting(*request, deadline());
  for (SnapshotRequest* request : running) chase_running(*request, deadline());
}

void Camera::chase_waiting(SnapshotRequest& request, Time deadline) {
  do {
    of_waiting_->take_one(request);
  } while (is_awake(request) && Clock::now() < deadline);
  if (request.outcome != Outcome::taken) chase_running(request, deadline);
}

void Camera::chase_running(SnapshotRequest& request, Time deadline) {
  const auto try_running = [&](SnapshotRequest& attempt) {
    attempt.patience = std::max(Duration::zero(), deadline - Clock::now());
    of_running_->take_one(attempt);
  };
  for (int looks = 0; looks < kMostLooks && (is_awake(request) || request.outcome == Outcome::waiting);
       ++looks) {
    try_running(request);
    if (request.outcome != Outcome::waiting) break;
    of_waiting_->take_one(request);
    if (request.outcome == Outcome::taken) return;
  }
  for (int stops = 1; stops < kMostStops && broke_a_wait(request) && Clock::now() < deadline; ++stops) {
    let_settle(request);
    SnapshotRequest again{request.thread};
    try_running(again);
    if (again.outcome != Outcome::taken) return;
    request.snapshot = std::move(again.snapshot);
  }
  // One that does not stop may be in a sleep that nothing interrupts.
  if (request.outcome == Outcome::stuck) of_waiting_->take_one(request);
  if (is_awake(request)) request.outcome = Outcome::stuck;
  if (request.outcome == Outcome::gone) request.outcome = Outcome::lost;
}

// On its way back into the wait it looks as if it ran.
void Camera::let_settle(const SnapshotRequest& request) {
  SnapshotRequest look{request.thread};
  const Time settled = Clock::now() + kSettling;
  do {
    of_waiting_->take_one(look);
  } while (look.outcome == Outcome::running && Clock::now() < settled);
}

}  // namespace stackshot
