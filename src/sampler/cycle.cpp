#include "stackshot/sampler/cycle.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stackshot {
namespace {

/// It must hold several cycles, since our own stop costs a thread a turn or two.
constexpr Duration kShortestMeasure = 3 * kLongestCycle;
/// So much of each turn goes to leaving one wait and entering the next, which is rightly on the waiting line.
constexpr Duration kInsideWait = std::chrono::microseconds(5);
/// A virtual machine's idle processor takes so long to start a thread, which is still in its call until then.
constexpr Duration kTimeToWake = std::chrono::microseconds(15);
/// A thread that runs for less of the time is nearly always found waiting, and rightly.
constexpr double kLeastPartRunning = 0.1;
/// Chance alone makes a debt of this many instants, in a thread that runs for half of the time. More than
/// twice that would be paid in another phase.
constexpr double kDebtByChance = 2;

}  // namespace

void Cycle::advance(Time now, const std::optional<ThreadCounters>& counts, Duration our_work) {
  if (!counts) part_running_ = part_outside_kernel_ = 0;
  if (counts && now - measured_ >= kShortestMeasure) measure(now, *counts, our_work);
  owed_ = owed_before_sample_ = {std::min(owed_.running + part_running_, 2 * kDebtByChance),
                                 std::min(owed_.outside_calls + part_outside_kernel_, 2 * kDebtByChance)};
}

void Cycle::note_running(bool in_call) {
  owed_.running -= 1;
  owed_.outside_calls -= in_call ? 0 : 1;
}

// An interrupt takes a microsecond to reach another processor, and any call made meanwhile ends in the stop.
void Cycle::note_stop(bool in_call) {
  stops_in_calls_ += in_call ? 1 : 0;
  due_in_calls_ += part_in_kernel_;
  if (stops_in_calls_ - due_in_calls_ > 2 * std::sqrt(stops_in_calls_)) note_moved();
}

void Cycle::measure(Time now, const ThreadCounters& counts, Duration our_work) {
  const Duration between = now - std::exchange(measured_, now);
  const ThreadCounters before = std::exchange(counts_, counts).value_or(counts);
  const auto turns = static_cast<std::int64_t>(counts.turns - before.turns);
  const Duration queued = counts.queued - before.queued;
  const Duration ready = counts.running - before.running + queued - turns * kInsideWait;
  part_running_ = std::clamp(to_seconds(ready) / to_seconds(between), 0.0, 1.0);
  const double ran = to_seconds(std::max(counts.running - before.running, Duration(1)));
  const double in_kernel = to_seconds(counts.kernel - before.kernel);
  // We take its processor wherever it runs. Its waits behind others may all be inside calls, after a waking.
  const Duration we_ran = std::max(our_work - std::exchange(our_work_, our_work), Duration());
  const double preempted = to_seconds(std::clamp<Duration>(queued - turns * kTimeToWake, Duration(), we_ran));
  // The kernel's time comes in lumps, so this is right only on average, and can be negative.
  part_outside_kernel_ = (ran + preempted - in_kernel) / to_seconds(between);
  part_in_kernel_ = in_kernel / ran;
  has_short_turns_ = between <= turns * kLongestCycle;
}

bool Cycle::is_busy() const { return part_running_ >= kLeastPartRunning; }

bool Cycle::keeps_its_processor() const { return times_ran_on_ - times_held_ > 2 * std::sqrt(times_ran_on_); }

// Our waking does not hold a thread that is in the kernel. One that runs there between two waits of a call,
// as in `fsync`, is found waiting, but on the right line. So running must be lacking outside calls too.
bool Cycle::is_owed_running() const {
  const double variance = part_running_ * (1 - part_running_);
  return is_busy() && std::min(owed_.running, owed_.outside_calls) > kDebtByChance * 4 * variance;
}

}  // namespace stackshot
