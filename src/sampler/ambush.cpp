#include "stackshot/sampler/ambush.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <random>
#include <thread>

#include "stackshot/capture/waiting/thread_probe.hpp"
#include "stackshot/sampler/cycle.hpp"
#include "stackshot/sampler/placement.hpp"

namespace stackshot {
namespace {

/// For threads that we have delayed to wake each other and go on.
constexpr Duration kTimeToSettle = std::chrono::microseconds(150);

/// Otherwise we would get its processor only when it waits.
bool can_preempt(pid_t tid) {
  const auto policy_of = [](pid_t thread) { return ::sched_getscheduler(thread) & ~SCHED_RESET_ON_FORK; };
  const int policy = policy_of(tid);
  return policy != SCHED_FIFO && policy != SCHED_RR && policy_of(0) == SCHED_OTHER &&
         ::getpriority(PRIO_PROCESS, static_cast<id_t>(tid)) >= ::getpriority(PRIO_PROCESS, 0);
}

bool bind_to(const cpu_set_t& processors) {
  return ::sched_setaffinity(0, sizeof processors, &processors) == 0;
}

}  // namespace

Ambush::Ambush(CapturedThread& thread) : thread_(&thread), worked_before_(own_time_running()) {
  const Time began = Clock::now();
  const int processor = thread.probe->stat().value_or(TaskStat()).processor;
  cpu_set_t only{};
  CPU_SET(processor, &only);
  if (::sched_getaffinity(0, sizeof allowed_, &allowed_) == 0 && CPU_ISSET(processor, &allowed_) &&
      can_preempt(thread.tid) && bind_to(only)) {
    processor_ = processor;
    preemptions_ = thread.probe->preemptions();
  }
  // We may have got there only as the thread began a wait, so the sleep must vary by as much as that took.
  const Duration least = std::clamp<Duration>(Clock::now() - began, kTimeToSettle, kLongestCycle);
  thread_local std::minstd_rand random;
  std::this_thread::sleep_for(least * std::uniform_real_distribution(1.0, 3.0)(random));
  woke_ = Clock::now();
  look_ = thread.probe->activity();
}

Duration Ambush::take(SnapshotSource& source, std::span<SnapshotRequest* const> requests) {
  Duration displaced{};
  const auto own = std::ranges::find(requests, thread_, &SnapshotRequest::thread);
  if (own != requests.end()) {
    source.take({requests.begin(), own + 1});
    Snapshot& snapshot = (*own)->snapshot;
    // Its wait may have ended since we woke. It is then on its way out of that call, or on another processor.
    if (snapshot.call && !snapshot.waiting) snapshot.waiting = was_waiting(**own);
    if (processor_ && snapshot.thread_pointer)
      displaced = std::max(own_time_running() - worked_before_ - (*own)->held, Duration());
    if (look_ && !look_->running && (*own)->is_taken_elsewhere_than(*look_) &&
        thread_->probe->last_processor() != ::sched_getcpu()) {
      (*own)->ask_for_same_wait(*look_);
      source.take_one(**own);
    }
    requests = {own + 1, requests.end()};
  }
  leave();
  source.take(requests);
  return displaced;
}

// We got its processor without taking it away, and it had not been waiting for that behind another thread.
bool Ambush::was_waiting(const SnapshotRequest& request) const {
  ThreadProbe& probe = *thread_->probe;
  if (!preemptions_ || probe.last_processor() != processor_ || probe.preemptions() != preemptions_)
    return false;
  const Duration queued = probe.scheduling().value_or(request.scheduling).queued - request.scheduling.queued;
  return queued <= request.snapshot.taken - woke_ + kTimeToSettle;
}

void Ambush::leave() {
  if (!processor_) return;
  cpu_set_t others = allowed_;
  CPU_CLR(*processor_, &others);
  bind_to(others);
  bind_to(allowed_);
  processor_.reset();
}

}  // namespace stackshot
