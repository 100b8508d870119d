#include "stackshot/sampler/thread_sampler.hpp"

#include <algorithm>

#include "stackshot/arch/syscalls.hpp"

namespace stackshot {
namespace {

/// Enough for the copy to grow from its first size to its limit, meeting new libraries as it does.
constexpr int kMostSnapshots = 8;

WatchedThread::Wait wait_of(const Snapshot& snapshot, Address outermost_sp) {
  const Address sp = snapshot.registers.sp();
  const std::string_view bytes = snapshot.from(sp).substr(0, outermost_sp - sp);
  return {snapshot.registers.pc(), {sp, outermost_sp}, std::hash<std::string_view>()(bytes)};
}

bool is_same_wait(const WatchedThread& thread, const Snapshot& snapshot) {
  if (!thread.wait || !snapshot.waiting) return false;
  const WatchedThread::Wait now = wait_of(snapshot, thread.wait->stack.end);
  return now.pc == thread.wait->pc && now.stack == thread.wait->stack && now.hash == thread.wait->hash;
}

/// After any stop, ours or Ctrl-Z's, the kernel shows a wait with a timeout under one number for all.
int original_number(const arch::Syscall& call, const RawStack& stack) {
  const ElfFile* elf = stack.frames.empty() ? nullptr : stack.frames[0].module->elf.get();
  const auto resumed =
      arch::is_resumed_call(call.number) && elf != nullptr && elf->is_intact()
          ? arch::resumed_call_in(elf->loaded_from(stack.frames[0].address - arch::kNumberedCallSize))
          : std::nullopt;
  return static_cast<int>(resumed.value_or(call.number));
}

std::shared_ptr<const ThreadIdentity> identify(WatchedThread& thread, const std::string& name,
                                               const std::optional<RawSample>& before) {
  const auto& process = thread.process.identity();
  if (before && before->thread->process == process && before->thread->name == name) return before->thread;
  return std::make_shared<ThreadIdentity>(ThreadIdentity{process, thread.probe.tid(), name});
}

}  // namespace

std::shared_ptr<const RawStack> StackPool::intern(RawStack stack) {
  constexpr std::size_t kFewFrames = 10'000;
  if (frames_ > 2 * frames_after_drop_ + kFewFrames) drop_unused();
  stack.frames.shrink_to_fit();
  const auto [entry, is_new] = stacks_.insert(std::make_shared<const RawStack>(std::move(stack)));
  if (is_new) frames_ += (*entry)->frames.size();
  return *entry;
}

void StackPool::drop_unused() {
  std::erase_if(stacks_, [](const auto& stack) { return stack.use_count() == 1; });
  frames_ = 0;
  for (const auto& stack : stacks_) frames_ += stack->frames.size();
  frames_after_drop_ = frames_;
}

void ThreadSampler::sample(std::span<WatchedThread* const> threads) {
  std::vector<SnapshotRequest> shots;
  shots.reserve(threads.size());
  for (WatchedThread* thread : threads) shots.push_back({&thread->probe, &thread->bounds});
  camera_.take(shots);
  for (std::size_t at = 0; at < threads.size(); ++at) {
    develop(*threads[at], shots[at]);
    shots[at].snapshot = {};
    // Only a sample that we have can still hold at the next instant.
    if (!threads[at]->last) threads[at]->probe.forget_last_copy();
  }
}

void ThreadSampler::develop(WatchedThread& thread, SnapshotRequest& shot) {
  thread.ran = shot.outcome != SnapshotRequest::Outcome::unchanged;
  if (shot.outcome == SnapshotRequest::Outcome::same_write) {
    thread.last->state = shot.snapshot.waiting ? ThreadState::blocked : ThreadState::running;
  }
  if (shot.outcome == SnapshotRequest::Outcome::same_write ||
      shot.outcome == SnapshotRequest::Outcome::unchanged)
    return;

  const std::optional<RawSample> before = std::exchange(thread.last, std::nullopt);
  for (int snapshots = 1; shot.outcome == SnapshotRequest::Outcome::taken; ++snapshots) {
    if (read_snapshot(thread, shot.snapshot, before)) return;
    thread.probe.forget_last_copy();
    if (snapshots < kMostSnapshots) {
      camera_.take({&shot, 1});
      continue;
    }
    if (!thread.last) record_unreadable(thread, "the libraries kept changing while it was read");
    return;
  }
  thread.last.reset();
  thread.gone = shot.outcome == SnapshotRequest::Outcome::gone;
  if (shot.outcome == SnapshotRequest::Outcome::stuck)
    record_unreadable(thread, "the thread did not stop in time");
}

bool ThreadSampler::read_snapshot(WatchedThread& thread, Snapshot& snapshot,
                                  const std::optional<RawSample>& before) {
  // A thread that has ended since still gave a sample.
  const TaskStat stat = thread.probe.stat().value_or(TaskStat{before ? before->thread->name : ""});
  const bool is_stopped = snapshot.waiting && stat.state == 'T';
  const auto record = [&](std::shared_ptr<const RawStack> stack) {
    const auto state = is_stopped         ? ThreadState::stopped
                       : snapshot.waiting ? ThreadState::blocked
                                          : ThreadState::running;
    thread.last = {identify(thread, stat.name, before), std::move(stack), state};
    if (snapshot.call) thread.last->syscall = original_number(*snapshot.call, *thread.last->stack);
  };

  // Saves a second stop for a thread that ran only because of our first.
  if (before && is_same_wait(thread, snapshot) && !thread.process.space().swaps_code()) {
    record(before->stack);
    if (snapshot.call && arch::is_resumed_call(snapshot.call->number)) thread.last->syscall = before->syscall;
    return true;
  }

  thread.wait.reset();
  Walk walk = this->walk(thread, snapshot, is_stopped);
  AddressSpace& space = thread.process.space();
  const bool is_cut = walk.stack.end == StackEnd::cut;
  if (is_cut && space.refreshed() < snapshot.taken) space.refresh();
  // Every region is asked, so that all that want another snapshot get the same one.
  const auto is_doubtful = [&](const auto& region) { return !space.was_mapped_at(*region, snapshot); };
  if (std::ranges::count_if(walk.regions, is_doubtful) > 0) return false;
  record(pool_.intern(std::move(walk.stack)));
  if (is_cut) {
    const bool can_copy_more = walk.lacked_memory && thread.bounds.widen(snapshot, *walk.lacked_memory);
    return !can_copy_more && space.code_changed() < snapshot.taken;
  }
  thread.bounds.learn(snapshot.registers.sp(), walk.outermost_sp);
  if (snapshot.waiting && snapshot.stacks.size() == 1) thread.wait = wait_of(snapshot, walk.outermost_sp);
  return true;
}

Walk ThreadSampler::walk(WatchedThread& thread, Snapshot& snapshot, bool is_stopped) {
  const auto walk_snapshot = [&] {
    return unwinder_.walk(snapshot, thread.process.space(), thread.process.initial_sp());
  };
  Walk walk = walk_snapshot();
  const bool may_stop =
      is_stopped || (snapshot.waiting && snapshot.call && arch::stop_is_invisible(*snapshot.call));
  if (!walk.lacked_register || !may_stop) return walk;
  auto stopped = camera_.stop_waiting(thread.probe, thread.bounds);
  if (!stopped || !stopped->waiting) return walk;
  snapshot = std::move(*stopped);
  return walk_snapshot();
}

void ThreadSampler::record_unreadable(WatchedThread& thread, const std::string& reason) {
  thread.wait.reset();
  thread.process.space().refresh();
  const auto stat = thread.probe.stat();
  thread.gone = !stat || !thread.probe.activity();
  if (thread.gone) return;
  thread.last = {identify(thread, stat->name, std::nullopt),
                 pool_.intern({.end = StackEnd::cut, .reason = reason})};
}

}  // namespace stackshot
