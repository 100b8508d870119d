#include "stackshot/sampler/ambush.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <iterator>
#include <random>
#include <thread>
#include <vector>

#include "stackshot/capture/waiting/thread_probe.hpp"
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

Ambush::Ambush(CapturedThread& thread, Cycle& cycle) : thread_(&thread), worked_before_(own_time_running()) {
  const Time began = Clock::now();
  const int processor = thread.probe->stat().value_or(TaskStat()).processor;
  const auto time_run = [&] { return thread.probe->scheduling().value_or(Scheduling()).running; };
  Duration ran_before{};
  cpu_set_t only{};
  CPU_SET(processor, &only);
  if (::sched_getaffinity(0, sizeof allowed_, &allowed_) == 0 && CPU_ISSET(processor, &allowed_) &&
      can_preempt(thread.tid) && !cycle.keeps_its_processor() && bind_to(only)) {
    processor_ = processor;
    preemptions_ = thread.probe->preemptions();
    ran_before = time_run();
  }
  // We may have got there only as the thread began a wait, so the sleep must vary by as much as that took.
  const Duration least = std::clamp<Duration>(Clock::now() - began, kTimeToSettle, kLongestCycle);
  thread_local std::minstd_rand random;
  const Time due = Clock::now() + std::chrono::duration_cast<Duration>(
                                      least * std::uniform_real_distribution(1.0, 3.0)(random));
  std::this_thread::sleep_until(due);
  woke_ = Clock::now();
  look_ = thread.probe->activity();
  if (!processor_ || !look_) return;
  const Duration late = woke_ - due;
  if (look_->running) {
    cycle.note_held();
  } else if (late > kTimeToSettle && time_run() - ran_before >= late) {
    cycle.note_ran_on();
  }
}

Duration Ambush::take(SnapshotSource& source, std::span<SnapshotRequest* const> requests) {
  Duration displaced{};
  std::vector<SnapshotRequest*> later(requests.begin(), requests.end());
  const auto own = std::ranges::find(requests, thread_, &SnapshotRequest::thread);
  if (own != requests.end()) {
    // Its stop may have to wait until another thread of this processor sleeps, so those are read with it.
    std::vector<SnapshotRequest*> now(requests.begin(), own + 1);
    later.clear();
    std::partition_copy(
        own + 1, requests.end(), std::back_inserter(now), std::back_inserter(later),
        [&](const SnapshotRequest* other) { return other->thread->probe->last_processor() == processor_; });
    source.take(now);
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
  }
  leave();
  source.take(later);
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
