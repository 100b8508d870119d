#include "stackshot/sampler/thread_sampler.hpp"

#include <algorithm>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/sampler/call_number.hpp"
#include "stackshot/sampler/placement.hpp"
#include "stackshot/sampler/sample_of_snapshot.hpp"
#include "stackshot/sampler/unstopped.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

using Outcome = SnapshotRequest::Outcome;

constexpr int kMostLooks = 8;
/// It bounds the memory for snapshots that wait for their walk.
constexpr std::size_t kMostCopiedTogether = 512;

/// Two calls of a leaf can differ in nothing but the link register. So what that showed holds only while the
/// thread has run no more than to stop and to go back.
std::optional<std::uint64_t> last_turn_of_wait(const Snapshot& snapshot) {
  constexpr std::uint64_t kTurnsOfStop = 2;
  if (!arch::kHasLinkRegister || !snapshot.registers.get(arch::kReturnRegister)) return std::nullopt;
  return snapshot.counters ? snapshot.counters->turns + kTurnsOfStop : 0;
}

SampledThread::Wait wait_of(const Snapshot& snapshot, Address outermost_sp) {
  const Address sp = snapshot.registers.sp();
  const std::hash<std::string_view> hash_of;
  std::size_t hash = hash_of(snapshot.from(sp).substr(0, outermost_sp - sp));
  for (const MemoryCopy& copy : snapshot.runtime_memory) hash = hash * 31 + hash_of(copy.bytes);
  return {snapshot.registers.pc(),
          {sp, outermost_sp},
          snapshot.call.value_or(arch::Syscall()),
          hash,
          snapshot.thread_pointer.has_value(),
          last_turn_of_wait(snapshot)};
}

/// That saves a walk, and a second stop for a thread that ran only because of our first.
bool is_same_wait(SampledThread& thread, const Snapshot& snapshot, const RawSample& before) {
  if (!thread.wait || !snapshot.waiting || !before.facts || thread.process.space().swaps_code()) return false;
  const std::uint64_t turns = snapshot.counters ? snapshot.counters->turns : 0;
  if (thread.wait->last_turn && (turns == 0 || turns > *thread.wait->last_turn)) return false;
  // These may rest on more than the stack.
  const Findings& findings = before.facts->findings;
  if ((!findings.details.empty() || findings.awaited) && !thread.wait->was_stopped) return false;
  const SampledThread::Wait now = wait_of(snapshot, thread.wait->stack.end);
  return now.pc == thread.wait->pc && now.stack == thread.wait->stack && now.hash == thread.wait->hash &&
         now.call.arguments == thread.wait->call.arguments;
}

bool may_stop_for_registers(const Snapshot& snapshot) {
  return snapshot.stopped || (snapshot.waiting && snapshot.call && arch::stop_is_invisible(*snapshot.call));
}

bool is_waiting(const SnapshotRequest& request) {
  return request.outcome == Outcome::taken && request.snapshot.waiting;
}

/// Our waking does not hold a thread that is in the kernel, so a transfer may have run on to its next wait.
void count_cut_transfer_as_running(SnapshotRequest& request) {
  if (request.was_cut) request.snapshot.waiting = false;
}

void note_in(Cycle& cycle, const SnapshotRequest& request) {
  const Snapshot& snapshot = request.snapshot;
  if (request.outcome != Outcome::taken || snapshot.waiting) return;
  cycle.note_running(snapshot.call.has_value());
  if (snapshot.thread_pointer) cycle.note_stop(snapshot.call.has_value());
}

const char* source_of(const Snapshot& snapshot) {
  return snapshot.thread_pointer ? "stopped" : "not stopped";
}

const char* reason_for_no_stack(Outcome outcome) {
  switch (outcome) {
    case Outcome::stuck:
      return "the thread did not stop in time";
    case Outcome::unarmed:
      return "no perf event could be opened for the thread: see `ulimit -l` and `ulimit -n`";
    case Outcome::taken:
      return "the libraries kept changing while it was read";
    default:
      return nullptr;
  }
}

}  // namespace

void ThreadSampler::sample(std::span<SampledThread* const> threads, Ambush* ambush) {
  while (!threads.empty()) {
    const auto some = threads.first(std::min(threads.size(), kMostCopiedTogether));
    threads = threads.subspan(some.size());
    std::vector<SnapshotRequest> requests = copy(some, std::exchange(ambush, nullptr));
    catch_running(some, requests);
    develop(some, requests);
  }
}

void ThreadSampler::sample_again(std::span<SampledThread* const> threads) {
  std::vector<SnapshotRequest> requests = copy(threads, nullptr);
  for (std::size_t at = 0; at < threads.size(); ++at) {
    if (requests[at].outcome == Outcome::unchanged) continue;
    threads[at]->cycle.forget_sample();
    note_in(threads[at]->cycle, requests[at]);
  }
  develop(threads, requests);
}

std::vector<SnapshotRequest> ThreadSampler::copy(std::span<SampledThread* const> threads, Ambush* ambush) {
  std::vector<SnapshotRequest> requests;
  std::vector<SnapshotRequest*> pointers;
  requests.reserve(threads.size());
  pointers.reserve(threads.size());
  for (SampledThread* thread : threads) {
    const bool has_last = thread->last && thread->last_still_holds;
    pointers.push_back(&requests.emplace_back(SnapshotRequest{
        &thread->captured, has_last ? SnapshotRequest::Want::changes : SnapshotRequest::Want::fresh}));
  }
  if (ambush != nullptr) {
    displaced_ += ambush->take(*source_, pointers);
  } else {
    source_->take(pointers);
  }
  return requests;
}

void ThreadSampler::develop(std::span<SampledThread* const> threads, std::span<SnapshotRequest> requests) {
  for (std::size_t at = 0; at < threads.size(); ++at) {
    SampledThread& thread = *threads[at];
    develop(thread, requests[at]);
    if (thread.last) thread.last->waits_for = holder_for(thread);
  }
}

void ThreadSampler::catch_running(std::span<SampledThread* const> threads,
                                  std::span<SnapshotRequest> requests) {
  const Time began = Clock::now();
  const Duration our_work = own_time_running();
  std::vector<std::size_t> owed;
  for (std::size_t at = 0; at < threads.size(); ++at) {
    threads[at]->cycle.advance(began, requests[at].snapshot.counters, our_work);
    if (!threads[at]->cycle.is_owed_running()) continue;
    count_cut_transfer_as_running(requests[at]);
    if (is_waiting(requests[at])) owed.push_back(at);
  }
  while (!owed.empty() && Clock::now() < began + kLongestCycle) {
    std::vector<SnapshotRequest*> again;
    again.reserve(owed.size());
    for (const std::size_t at : owed) again.push_back(&(requests[at] = {&threads[at]->captured}));
    SampledThread& first = *threads[owed.front()];
    displaced_ += Ambush(first.captured, first.cycle).take(*source_, again);
    for (const std::size_t at : owed) {
      count_cut_transfer_as_running(requests[at]);
      if (!is_waiting(requests[at])) threads[at]->cycle.note_moved();
    }
    // A longer cycle's wait that has outlasted our stepping aside is its own.
    std::erase_if(
        owed, [&](std::size_t at) { return !is_waiting(requests[at]) || !threads[at]->cycle.is_short(); });
  }
  for (std::size_t at = 0; at < threads.size(); ++at) note_in(threads[at]->cycle, requests[at]);
}

void ThreadSampler::look_again(SampledThread& thread, std::vector<RawSample>& looks) {
  if (!thread.last || thread.last->state != ThreadState::running) return;
  for (int look = 0;
       look < kMostLooks && thread.last && thread.process.runtimes().wants_look(thread.captured.tid);
       ++look) {
    SnapshotRequest request{&thread.captured};
    source_->take_one(request);
    develop(thread, request);
    if (thread.last && thread.last->facts && !thread.last->facts->findings.details.empty())
      looks.push_back(*thread.last);
  }
}

void ThreadSampler::develop(SampledThread& thread, SnapshotRequest& request) {
  thread.outcome = request.outcome;
  thread.was_stopped = request.outcome == Outcome::taken && request.snapshot.thread_pointer.has_value();
  thread.held = request.held;
  if (request.outcome == Outcome::unchanged) return;

  const std::optional<RawSample> before = std::exchange(thread.last, std::nullopt);
  thread.last_still_holds = retake_until_enough(
      *source_, request,
      [&](const Snapshot& snapshot, bool may_ask) { return read(thread, snapshot, before, may_ask); });
  if (thread.last_still_holds) return;
  // It was there for the first snapshot.
  thread.outcome =
      thread.outcome == Outcome::taken && request.outcome == Outcome::gone ? Outcome::lost : request.outcome;
  if (thread.outcome == Outcome::refused) thread.last.reset();
  if (thread.outcome == Outcome::lost || thread.outcome == Outcome::refused)
    log_decision("thread {}: {}", thread.captured.tid,
                 thread.is_gone() ? "ended while it was read" : "may not be stopped");
  const char* reason = reason_for_no_stack(thread.outcome);
  if (thread.last || reason == nullptr) return;

  log_decision("thread {}: no stack, since {}", thread.captured.tid, reason);
  thread.wait.reset();
  thread.process.space().refresh();
  thread.last = make_sample(thread, {}, pool_->intern({.end = StackEnd::cut, .reason = reason}), {}, before);
}

SnapshotVerdict ThreadSampler::read(SampledThread& thread, const Snapshot& snapshot,
                                    const std::optional<RawSample>& before, bool may_ask_for_stop) {
  const pid_t tid = thread.captured.tid;
  if (before && is_same_wait(thread, snapshot, *before)) {
    thread.last = make_sample(thread, snapshot, before->stack, before->facts->findings, before);
    const bool is_named = snapshot.call && !arch::is_resumed_call(snapshot.call->number);
    thread.last->syscall = is_named ? static_cast<int>(snapshot.call->number) : before->syscall;
    thread.wait->was_stopped = snapshot.thread_pointer.has_value();
    return SnapshotVerdict::enough;
  }
  thread.wait.reset();
  AddressSpace& space = thread.process.space();
  Walk walk = unwinder_->walk(snapshot, space, thread.process.initial_sp());
  if (walk.lacked_register && may_ask_for_stop && may_stop_for_registers(snapshot)) {
    log_decision("thread {}: stopped in its wait, for its frame pointer", tid);
    return SnapshotVerdict::needs_registers;
  }
  const bool is_cut = walk.stack.end == StackEnd::cut;
  if (is_cut && space.refreshed() < snapshot.taken) space.refresh();
  if (!space.confirm(walk.regions, snapshot.taken, snapshot.library_heads)) {
    log_decision("thread {}: copied again, to be sure of its libraries", tid);
    return SnapshotVerdict::retake;
  }
  const std::optional<int> call = call_number(snapshot, walk);
  Runtimes& runtimes = thread.process.runtimes();
  const bool found_runtime = runtimes.discover(walk, snapshot);
  const bool is_outdated = found_runtime || (is_cut && space.code_changed() > snapshot.taken);
  Findings findings = !snapshot.was_still() ? read_unstopped(runtimes, tid, snapshot, walk)
                      : found_runtime       ? Findings()
                                            : runtimes.read(tid, snapshot, walk);
  thread.calls.observe(snapshot, walk, *unwinder_);
  thread.last =
      make_sample(thread, snapshot, pool_->intern(std::move(walk.stack)), std::move(findings), before);
  thread.last->syscall = call;
  log_decision("thread {}: {}, {}, {} frames, {} {}", tid, to_string(thread.last->state), source_of(snapshot),
               thread.last->stack->frames.size(), to_string(thread.last->stack->end),
               thread.last->stack->reason);

  StackBounds& bounds = thread.captured.bounds;
  if (is_cut && walk.lacked_memory &&
      (snapshot.care == Snapshot::Care::glimpsed
           ? map_untouched_pages(space.process(), snapshot, *walk.lacked_memory)
           : bounds.widen(snapshot, *walk.lacked_memory)))
    return SnapshotVerdict::retake;
  if (!is_cut) bounds.learn(walk.registers, walk.outermost_sp);
  if (is_outdated) return SnapshotVerdict::retake;
  if (!is_cut && snapshot.waiting && snapshot.stacks.size() == 1)
    thread.wait = wait_of(snapshot, walk.outermost_sp);
  return SnapshotVerdict::enough;
}

}  // namespace stackshot
