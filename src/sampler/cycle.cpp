#include "stackshot/sampler/cycle.hpp"

#include <algorithm>
#include <utility>

namespace stackshot {
namespace {

/// It must hold several cycles, since our own stop costs a thread a turn or two.
constexpr Duration kShortestMeasure = 3 * kLongestCycle;
/// So much of each turn goes to leaving one wait and entering the next, which is rightly on the waiting line.
constexpr Duration kInsideWait = std::chrono::microseconds(5);
/// A thread that runs for less of the time is nearly always found waiting, and rightly.
constexpr double kLeastPartRunning = 0.1;
/// Chance alone makes a debt of this many instants. More than twice that would be paid in another phase.
constexpr double kDebtByChance = 2;

}  // namespace

void Cycle::advance(Time now, const std::optional<ThreadCounters>& counts) {
  if (!counts) return length_.reset();
  if (now - measured_ >= kShortestMeasure) measure(now, *counts);
  if (length_) owed_ = std::min(owed_ + part_running_, 2 * kDebtByChance);
}

void Cycle::measure(Time now, const ThreadCounters& counts) {
  const Duration between = now - std::exchange(measured_, now);
  const ThreadCounters before = std::exchange(counts_, counts).value_or(counts);
  const auto turns = static_cast<std::int64_t>(counts.turns - before.turns);
  const Duration ready =
      counts.running - before.running + counts.queued - before.queued - turns * kInsideWait;
  part_running_ = std::min(to_seconds(ready) / to_seconds(between), 1.0);
  const bool is_short = between <= turns * kLongestCycle && part_running_ >= kLeastPartRunning;
  length_ = is_short ? std::optional(between / turns) : std::nullopt;
}

void Cycle::note_running() {
  if (length_) owed_ -= 1;
}

bool Cycle::is_owed_running() const { return length_ && owed_ > kDebtByChance; }

}  // namespace stackshot
