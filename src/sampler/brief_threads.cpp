#include "stackshot/sampler/brief_threads.hpp"

#include <algorithm>
#include <ctime>
#include <set>

namespace stackshot {
namespace {

using Threads = std::vector<SampledThread*>;
using Outcome = SnapshotRequest::Outcome;

bool is_running(const SampledThread* thread) {
  return thread->last && thread->last->state == ThreadState::running;
}

/// The process's clock also counts threads that ended before we could list them.
void count_time_of_brief_threads(WatchedProcess& process, std::span<SampledThread* const> added) {
  clockid_t clock = 0;
  const auto used = ::clock_getcpuclockid(process.live().pid(), &clock) == 0 ? time_on(clock) : std::nullopt;
  if (!used) return;
  Duration time = *used;
  const std::set<const SampledThread*> is_added(added.begin(), added.end());
  for (const auto& [tid, thread] : process.threads()) {
    const bool has_count = thread.last && thread.last->facts && thread.last->facts->counters;
    if (has_count && !is_added.contains(&thread)) time -= thread.last->facts->counters->running;
  }
  process.brief_threads->advance(Clock::now(), ThreadCounters{.running = time});
}

/// Gives how many it found, up to `wanted`, or more where they came together.
std::size_t find_stand_ins(WatchedProcess& process, const Threads& starters, std::size_t wanted,
                           ThreadSampler& sampler) {
  std::size_t found = 0;
  for (const Time deadline = Clock::now() + kLongestCycle; found < wanted && Clock::now() < deadline;) {
    const Threads added = process.add_new_threads();
    if (added.empty()) continue;
    Threads together = added;
    together.insert(together.end(), starters.begin(), starters.end());
    sampler.sample_again(together);
    for (SampledThread* thread : added) {
      // Only what is missing from the instant counts as unseen.
      if (thread->is_gone()) thread->outcome = Outcome::gone;
      if (is_running(thread)) process.brief_threads->note_running();
      found += thread->last ? 1 : 0;
    }
  }
  return found;
}

}  // namespace

void replace_brief_threads(WatchedProcess& process, std::span<SampledThread* const> added,
                           ThreadSampler& sampler) {
  if (added.empty() && !process.brief_threads) return;
  Threads starters;
  for (auto& [tid, thread] : process.threads()) {
    if (thread.last && thread.cycle.is_short()) starters.push_back(&thread);
  }
  if (starters.empty()) return process.brief_threads.reset();
  if (!process.brief_threads) process.brief_threads.emplace();

  count_time_of_brief_threads(process, added);
  Threads ended;
  for (SampledThread* thread : added) {
    if (thread->is_gone()) ended.push_back(thread);
    if (is_running(thread)) process.brief_threads->note_running();
  }
  const bool missed_one =
      added.empty() && process.brief_threads->is_owed_running() && !std::ranges::all_of(starters, is_running);
  const std::size_t found = find_stand_ins(process, starters, missed_one ? 1 : ended.size(), sampler);
  for (std::size_t at = 0; at < std::min(found, ended.size()); ++at) ended[at]->outcome = Outcome::gone;
}

}  // namespace stackshot
