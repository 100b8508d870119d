#include "stackshot/capture/ptrace/leak_check.hpp"

#include <algorithm>
#include <bit>
#include <csignal>

namespace stackshot {
namespace {

constexpr std::uint64_t kLeastSanitizedSize = std::uint64_t{3} << 40;
constexpr int kNearlyAllSignals = 20;
constexpr std::chrono::microseconds kLongestClone{300};

/// Unlike a forked child, the helper sends no SIGCHLD when it ends.
bool has_helper(const LiveProcess& process, pid_t tid) {
  return std::ranges::any_of(process.children_of(tid), [](pid_t pid) {
    const auto child = LiveProcess::open(pid);
    const auto stat = child ? parse_stat(child->read("stat").value_or("")) : std::nullopt;
    return stat && stat->exit_signal != SIGCHLD && stat->state != 'Z';
  });
}

}  // namespace

bool may_check_for_leaks(const TaskStat& stat) { return stat.virtual_size >= kLeastSanitizedSize; }

bool is_leak_check_near(ThreadProbe& leader, std::span<const pid_t> others) {
  const LiveProcess& process = leader.process();
  if (std::ranges::any_of(others, [&](pid_t tid) { return has_helper(process, tid); })) return true;
  // It blocks signals around the clone. A thread that stays so has no processor, or always blocks them.
  const auto may_be_cloning = [&] {
    const TaskStat stat = leader.stat().value_or(TaskStat());
    return stat.state == 'R' && std::popcount(stat.blocked_signals) >= kNearlyAllSignals;
  };
  for (const Time deadline = Clock::now() + kLongestClone; may_be_cloning() && Clock::now() < deadline;) {
  }
  return has_helper(process, leader.tid());
}

}  // namespace stackshot
