#include "stackshot/capture/camera.hpp"

#include <algorithm>

namespace stackshot {
namespace {

using namespace std::chrono_literals;

/// How long to wait for one thread's state to come round again, and for all threads' together. A cycle longer
/// than this changes state too seldom during a copy to matter.
constexpr Duration kPatience = 2ms;
constexpr Duration kPatienceInAll = 8ms;
/// The time for a thread whose wait we broke to get back into it.
constexpr Duration kSettling = 200us;
constexpr int kMostStops = 4;
/// A thread can change state between each look and the copy that follows, which costs it nothing.
constexpr int kMostLooks = 1000;

bool is_settled(const StopRequest& request) {
  return request.outcome == StopRequest::Outcome::copied && !request.snapshot.waiting;
}

void accept(SnapshotRequest& shot, Snapshot snapshot) {
  shot.outcome = SnapshotRequest::Outcome::taken;
  shot.snapshot = std::move(snapshot);
}

void accept(SnapshotRequest& shot, StopRequest request) {
  shot.thread->forget_last_copy();
  if (request.outcome == StopRequest::Outcome::copied) accept(shot, std::move(request.snapshot));
  if (shot.outcome == SnapshotRequest::Outcome::taken) return;
  if (request.outcome == StopRequest::Outcome::refused) shot.outcome = SnapshotRequest::Outcome::refused;
  if (request.outcome == StopRequest::Outcome::stuck) shot.outcome = SnapshotRequest::Outcome::stuck;
}

}  // namespace

void Camera::take(std::span<SnapshotRequest> shots) {
  std::vector<SnapshotRequest*> running;
  std::vector<SnapshotRequest*> woke;
  for (SnapshotRequest& shot : shots) {
    shot.outcome = SnapshotRequest::Outcome::gone;
    if (shot.thread->has_not_run()) {
      shot.outcome = SnapshotRequest::Outcome::unchanged;
      continue;
    }
    const auto activity = shot.thread->activity();
    if (!activity) continue;
    if (shot.thread->is_in_same_write()) {
      shot.outcome = SnapshotRequest::Outcome::same_write;
      shot.snapshot.waiting = !activity->running;
    } else if (activity->running) {
      running.push_back(&shot);
    } else if (!copy_waiting(shot)) {
      woke.push_back(&shot);
    }
  }

  std::vector<StopRequest> requests;
  requests.reserve(running.size());
  for (const SnapshotRequest* shot : running) requests.push_back({shot->thread, shot->bounds});
  tracer_.stop_each(requests);

  const Time end_of_patience = Clock::now() + kPatienceInAll;
  const auto deadline = [&] { return std::min(end_of_patience, Clock::now() + kPatience); };
  for (SnapshotRequest* shot : woke) chase_waiting(*shot, deadline());
  for (std::size_t at = 0; at < running.size(); ++at) {
    const bool settled = is_settled(requests[at]);
    accept(*running[at], std::move(requests[at]));
    if (!settled) chase_running(*running[at], deadline());
  }
}

bool Camera::copy_waiting(SnapshotRequest& shot) {
  auto snapshot = shot.thread->copy_if_waiting(copier_, *shot.bounds);
  if (snapshot) accept(shot, std::move(*snapshot));
  return snapshot.has_value();
}

void Camera::chase_waiting(SnapshotRequest& shot, Time deadline) {
  do {
    if (copy_waiting(shot)) return;
  } while (Clock::now() < deadline && shot.thread->activity());
  chase_running(shot, deadline);
}

void Camera::chase_running(SnapshotRequest& shot, Time deadline) {
  for (int looks = 0, stops = 0; looks < kMostLooks && stops < kMostStops; ++looks) {
    if (shot.outcome == SnapshotRequest::Outcome::stuck) {
      if (!copy_waiting(shot) && !shot.thread->activity()) shot.outcome = SnapshotRequest::Outcome::gone;
      return;
    }
    const bool broke_a_wait = shot.outcome == SnapshotRequest::Outcome::taken;
    if (broke_a_wait) {
      if (Clock::now() >= deadline) return;
      // On its way back into the wait it looks as if it ran.
      const Time settled = Clock::now() + kSettling;
      while (shot.thread->activity().value_or(Activity()).running && Clock::now() < settled) {
      }
    }
    StopRequest request = stop_running(shot, std::max(Duration::zero(), deadline - Clock::now()));
    const bool settled = is_settled(request);
    const bool still_waits = request.outcome == StopRequest::Outcome::not_stopped;
    stops += still_waits ? 0 : 1;
    accept(shot, std::move(request));
    if (settled || (still_waits && (broke_a_wait || copy_waiting(shot)))) return;
    if (!shot.thread->activity()) {
      if (shot.outcome != SnapshotRequest::Outcome::taken) shot.outcome = SnapshotRequest::Outcome::gone;
      return;
    }
  }
  if (shot.outcome == SnapshotRequest::Outcome::gone) shot.outcome = SnapshotRequest::Outcome::stuck;
}

StopRequest Camera::stop_running(const SnapshotRequest& shot, Duration patience) {
  StopRequest request{shot.thread, shot.bounds, StopRequest::When::running, patience};
  tracer_.stop_each({&request, 1});
  return request;
}

std::optional<Snapshot> Camera::stop_waiting(ThreadProbe& thread, const StackBounds& bounds) {
  StopRequest request{&thread, &bounds, StopRequest::When::waiting_harmlessly};
  tracer_.stop_each({&request, 1});
  if (request.outcome != StopRequest::Outcome::copied) return std::nullopt;
  return std::move(request.snapshot);
}

}  // namespace stackshot
