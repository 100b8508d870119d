#include "stackshot/sampler/placement.hpp"

#include <sched.h>

#include <cstring>

namespace stackshot {
namespace {

/// A longer turn on a processor seldom ends between our waking and our first look.
constexpr Duration kShortTurn = std::chrono::milliseconds(1);
/// Our own stop costs a thread a turn or two.
constexpr std::int64_t kFewestTurns = 3;
/// A thread that runs for less of the time is nearly always found waiting, and rightly.
constexpr int kLeastPartRunning = 10;

/// The turns that a thread has had in a short cycle, or 0 if it is in none.
std::int64_t short_turns(const ThreadCounters& before, const ThreadCounters& now, Duration between) {
  const auto turns = static_cast<std::int64_t>(now.turns - before.turns);
  const Duration running = now.running - before.running;
  const bool cycles =
      turns >= kFewestTurns && running < turns * kShortTurn && running * kLeastPartRunning >= between;
  return cycles ? turns : 0;
}

void move_unless_among(cpu_set_t wanted) {
  cpu_set_t allowed;
  if (CPU_ISSET(::sched_getcpu(), &wanted) || ::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  CPU_AND(&wanted, &wanted, &allowed);
  if (CPU_COUNT(&wanted) > 0 && ::sched_setaffinity(0, sizeof wanted, &wanted) == 0)
    ::sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace

void Placement::update(ProcessTree& tree) {
  const Time now = Clock::now();
  const Duration between = now - std::exchange(updated_, now);
  const auto earlier = std::exchange(counters_, {});
  cpu_set_t not_computing;
  std::memset(&not_computing, 0xff, sizeof not_computing);
  cpu_set_t of_cycle{};
  std::int64_t most_turns = 0;
  for (WatchedProcess& process : tree.processes()) {
    for (const auto& [tid, thread] : process.threads()) {
      const int processor = thread.probe.last_processor();
      if (!thread.ran() || !thread.last || processor < 0) continue;
      if (thread.last->state == ThreadState::running) CPU_CLR(processor, &not_computing);
      if (!thread.last->facts || !thread.last->facts->counters) continue;
      const ThreadCounters& counters = counters_[tid] = *thread.last->facts->counters;
      const auto before = earlier.find(tid);
      const std::int64_t turns = before == earlier.end() ? 0 : short_turns(before->second, counters, between);
      if (turns <= most_turns) continue;
      most_turns = turns;
      CPU_ZERO(&of_cycle);
      CPU_SET(processor, &of_cycle);
    }
  }
  move_unless_among(most_turns > 0 ? of_cycle : not_computing);
}

}  // namespace stackshot
