#include "stackshot/analysis/profile/threads.hpp"

#include <algorithm>
#include <tuple>

#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/support/interner.hpp"

namespace stackshot {
bool is_main_thread(const Recording& recording, Id thread) {
  return recording.threads[thread].tid == recording.processes[recording.threads[thread].process].pid;
}

bool got_fatal_signal(const Recording& recording, Id thread) {
  const std::optional<Exit>& exit = recording.processes[recording.threads[thread].process].exit;
  return exit && exit->signal && exit->fatal_tid == recording.threads[thread].tid;
}

std::vector<MergedStack> merge_equal_stacks(const Profile& profile, bool exactly, const std::set<Id>& apart) {
  const Recording& recording = profile.recording;
  std::vector<MergedStack> stacks;
  // What it waits for, its values, its fatal signal, and the sample itself where it must stand alone.
  using Particulars =
      std::tuple<std::optional<int>, std::optional<Id>, std::optional<int>, std::optional<Id>>;
  Interner<
      std::tuple<std::vector<Id>, std::optional<Id>, StackEnd, ThreadState, std::optional<Id>, Particulars>>
      known;
  for (const Id id : profile.listed) {
    const Sample& sample = recording.samples[id];
    const Path& path = profile.paths[profile.path_of_sample[id]];
    const std::optional<std::size_t> entry = exactly ? std::nullopt : mpi_entry(profile, path);
    const std::vector<Id> sites(path.sites.begin() + std::ptrdiff_t(entry ? *entry + 1 : 0),
                                path.sites.end());
    const std::optional<Id> call = entry ? profile.sites[path.sites[*entry]].function : std::nullopt;
    const std::optional<Id> wait = sample.state == ThreadState::running ? std::nullopt : sample.syscall;
    const Particulars particulars(
        sample.waits_for, sample.arguments,
        got_fatal_signal(recording, sample.thread) ? recording.process_of(sample).exit->signal : std::nullopt,
        apart.contains(id) ? std::optional(id) : std::nullopt);
    MergedStack& stack = stacks[known.intern(
        stacks, {sites, call, recording.stacks[sample.stack].end, sample.state, wait, particulars}, [&] {
          return MergedStack{{id, {}}};
        })];
    stack.group.threads.push_back(sample.thread);
    stack.objects_differ |= sample.object != recording.samples[stack.group.sample].object;
    const Path& shown = profile.paths[profile.path_of_sample[stack.group.sample]];
    if (entry && shown.sites != path.sites) stack.differing = shown.sites.size() - sites.size() - 1;
  }
  std::ranges::stable_sort(stacks, std::greater(), [&](const MergedStack& stack) {
    const std::vector<Id>& threads = stack.group.threads;
    return std::tuple(got_fatal_signal(recording, threads[0]), apart.contains(stack.group.sample),
                      std::ranges::any_of(threads, [&](Id id) { return is_main_thread(recording, id); }),
                      threads.size());
  });
  return stacks;
}

}  // namespace stackshot
