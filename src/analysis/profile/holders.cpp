#include "stackshot/analysis/profile/holders.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <tuple>

namespace stackshot {

std::vector<std::optional<Id>> find_holders(const Recording& recording) {
  std::map<std::tuple<Id, std::uint32_t, int>, std::vector<Id>> waiters;  // By process, instant and holder.
  for (Id id = 0; id < recording.samples.size(); ++id) {
    const Sample& sample = recording.samples[id];
    if (sample.waits_for)
      waiters[{recording.threads[sample.thread].process, sample.instant, *sample.waits_for}].push_back(id);
  }
  std::vector<std::optional<Id>> holders(recording.samples.size());
  for (Id id = 0; id < recording.samples.size() && !waiters.empty(); ++id) {
    const Thread& thread = recording.threads[recording.samples[id].thread];
    const auto found = waiters.find({thread.process, recording.samples[id].instant, thread.tid});
    if (found == waiters.end()) continue;
    for (const Id waiter : found->second) holders[waiter] = id;
  }
  return holders;
}

std::vector<std::vector<Id>> find_deadlocks(const Recording& recording) {
  if (std::ranges::none_of(recording.samples,
                           [](const Sample& sample) { return sample.waits_for.has_value(); }))
    return {};
  const std::vector<std::optional<Id>> holders = find_holders(recording);
  const auto tid = [&](Id sample) { return recording.threads[recording.samples[sample].thread].tid; };
  std::vector<bool> seen(holders.size());
  std::vector<std::vector<Id>> cycles;
  for (Id start = 0; start < holders.size(); ++start) {
    std::vector<Id> chain;
    std::optional<Id> next = start;
    for (; next && !seen[*next]; next = holders[*next]) {
      seen[*next] = true;
      chain.push_back(*next);
    }
    if (!next) continue;
    chain.erase(chain.begin(), std::ranges::find(chain, *next));
    if (chain.empty()) continue;
    std::rotate(chain.begin(), std::ranges::min_element(chain, {}, tid), chain.end());
    cycles.push_back(std::move(chain));
  }
  return cycles;
}

}  // namespace stackshot
