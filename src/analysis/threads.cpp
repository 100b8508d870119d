#include "stackshot/analysis/threads.hpp"

#include <algorithm>
#include <tuple>

#include "stackshot/support/interner.hpp"

namespace stackshot {

bool is_main_thread(const Recording& recording, Id thread) {
  return recording.threads[thread].tid == recording.processes[recording.threads[thread].process].pid;
}

std::vector<ThreadGroup> merge_equal_stacks(const Profile& profile) {
  const Recording& recording = profile.recording;
  std::vector<ThreadGroup> groups;
  Interner<std::tuple<const std::vector<Id>&, StackEnd, ThreadState, std::optional<Id>>> known;
  for (const Id id : profile.listed) {
    const Sample& sample = recording.samples[id];
    const std::vector<Id>& sites = profile.paths[profile.path_of_sample[id]].sites;
    const Id group =
        known.intern(groups, {sites, recording.stacks[sample.stack].end, sample.state, sample.syscall}, [&] {
          return ThreadGroup{id, {}};
        });
    groups[group].threads.push_back(sample.thread);
  }
  const auto is_main = [&](Id id) { return is_main_thread(recording, id); };
  std::ranges::stable_sort(groups, std::greater(),
                           [](const ThreadGroup& group) { return group.threads.size(); });
  std::ranges::stable_partition(
      groups, [&](const ThreadGroup& group) { return std::ranges::any_of(group.threads, is_main); });
  return groups;
}

}  // namespace stackshot
