#include "stackshot/capture/perf/side_readings.hpp"

#include <algorithm>
#include <utility>

#include "stackshot/capture/perf/perf_memory.hpp"
#include "stackshot/capture/waiting/thread_probe.hpp"

namespace stackshot {
namespace {

constexpr Address kBelowLastStack = Address{128} << 10;
constexpr int kCalmTicks = 3;
/// In a longer run between two readings, a script may well go round its loop and back to the same line.
constexpr Duration kLongestRunBetweenReadings = std::chrono::microseconds(500);

std::uint64_t faults_of_process(const CapturedThread& thread) {
  return thread.probe->process().stat().value_or(TaskStat()).page_faults;
}

bool watches_libraries(const CapturedThread& thread) {
  return !thread.bounds.layout().watched.places().empty();
}

}  // namespace

Snapshot copy_running_stack(StackCopier& copier, const CapturedThread& thread) {
  Snapshot snapshot{.taken = Clock::now(), .care = Snapshot::Care::searched};
  copier.prepare(thread.bounds);
  if (copier.copy_around(thread.tid, thread.perf->last_sp, kBelowLastStack, thread.bounds))
    copier.fill(snapshot);
  return snapshot;
}

bool SideReadings::are_needed(const CapturedThread& thread) {
  return thread.reader->needs_copy(Snapshot()) || watches_libraries(thread);
}

Snapshot SideReadings::read() const {
  Snapshot snapshot = copy_running_stack(*copier_, *thread_);
  if (thread_->reader->needs_copy(snapshot)) thread_->reader->copy(thread_->tid, snapshot);
  return snapshot;
}

void SideReadings::read_before() {
  if (!are_needed(*thread_)) return;
  if (watches_libraries(*thread_)) process_faults_ = faults_of_process(*thread_);
  scheduling_ = thread_->probe->scheduling().value_or(Scheduling());
  before_ = read();
  after_.reset();
}

void SideReadings::read_after() {
  if (!before_) return;
  after_ = read();
  // Each count can fall short: a wait for a processor is added whole as it ends, and running only at a tick.
  const Scheduling now = thread_->probe->scheduling().value_or(Scheduling());
  const Duration unqueued = after_->taken - before_->taken - (now.queued - scheduling_.queued);
  const Duration counted = std::min(now.running - scheduling_.running, Clock::now() - before_->taken);
  ran_long_between_ = std::max(unqueued, counted) > kLongestRunBetweenReadings;
}

void SideReadings::complete() {
  if (!after_) read_after();
}

bool SideReadings::are_too_far_apart_for_script() const {
  return after_ && !after_->runtime_memory.empty() && ran_long_between_;
}

void SideReadings::move_into(Snapshot& snapshot) {
  if (!before_ || !after_) return;
  std::vector<MemoryCopy>& heads = after_->library_heads.copies;
  const bool are_in_doubt = !heads.empty() && !has_kept(heads);
  snapshot.library_heads = {std::move(heads), are_in_doubt};
  snapshot.runtime_memory = std::move(after_->runtime_memory);
  // Readings that are far apart prove nothing by agreeing, so the script's frames are then unknown.
  if (!ran_long_between_) snapshot.earlier_runtime_memory = std::move(before_->runtime_memory);
}

// Whether the watched libraries were in place at the tick. One can be swapped and swapped back between two
// readings, but not without a page fault. Nor is that likely where many readings have shown no swap.
bool SideReadings::has_kept(const std::vector<MemoryCopy>& heads) const {
  PerfMemory& memory = *thread_->perf;
  const bool is_same = heads == before_->library_heads.copies;
  const bool is_as_last_time = std::exchange(memory.library_heads, heads) == heads;
  memory.ticks_with_those_heads = is_same && is_as_last_time ? memory.ticks_with_those_heads + 1 : 0;
  const bool is_calm =
      memory.ticks_with_those_heads >= kCalmTicks && !thread_->bounds.layout().watched.has_seen_swap();
  return is_same && (is_calm || faults_of_process(*thread_) == process_faults_);
}

}  // namespace stackshot
