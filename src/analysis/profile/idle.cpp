#include "stackshot/analysis/profile/idle.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/knowledge/launchers.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kIdlePercent = 95;
/// A launcher also starts up and tidies up, which in a short job is much of its life.
constexpr std::size_t kLauncherIdlePercent = 50;
/// Far enough below kIdlePercent that noise does not carry a thread from one to the other.
constexpr std::size_t kIdleElsewherePercent = 70;
constexpr std::size_t kFramesOfWait = 16;

/// For each stack, the first with the same frames. How a walk ended does not make it another stack.
std::vector<Id> stack_shapes(const Recording& recording) {
  const auto by_frames = [&](Id a, Id b) { return recording.stacks[a].frames < recording.stacks[b].frames; };
  std::set<Id, decltype(by_frames)> first(by_frames);
  std::vector<Id> shapes;
  shapes.reserve(recording.stacks.size());
  for (Id id = 0; id < recording.stacks.size(); ++id) shapes.push_back(*first.insert(id).first);
  return shapes;
}

bool waits_for_child(const Profile& profile, const Sample& sample) {
  if (!sample.syscall) return false;
  const std::string& call = profile.recording.syscalls[*sample.syscall];
  return (call == "wait4" || call == "waitid" || call == "rt_sigsuspend") &&
         std::ranges::none_of(profile.recording.stacks[sample.stack].frames,
                              [&](Id frame) { return profile.sites[profile.site_of_frame[frame]].mine; });
}

/// For each process, whether it is a program that runs others, and here did.
std::vector<bool> find_launchers(const Recording& recording) {
  std::set<std::pair<Id, int>> parents;
  for (const Process& process : recording.processes) parents.emplace(process.window, process.parent_pid);
  std::vector<bool> launchers;
  launchers.reserve(recording.processes.size());
  for (const Process& process : recording.processes) {
    launchers.push_back(parents.contains({process.window, process.pid}) && is_launcher(process.command));
  }
  return launchers;
}

}  // namespace

IdleRule idle_rule(const Profile& profile) {
  const Recording& recording = profile.recording;
  const std::vector<Id> shapes = stack_shapes(recording);
  const std::vector<bool> launchers = find_launchers(recording);
  const auto wrapper_wait = static_cast<Id>(shapes.size());  // A script has a stack for each of its commands.
  IdleRule rule;
  for (const Thread& thread : recording.threads) {
    rule.percent_of_thread.push_back(launchers[thread.process] ? kLauncherIdlePercent : kIdlePercent);
  }
  rule.wait_of_sample.reserve(recording.samples.size());
  for (const Sample& sample : recording.samples) {
    std::optional<Id>& wait = rule.wait_of_sample.emplace_back();
    if (sample.state != ThreadState::blocked) continue;
    const bool is_wrapper =
        launchers[recording.threads[sample.thread].process] || waits_for_child(profile, sample);
    wait = is_wrapper ? wrapper_wait : shapes[sample.stack];
  }
  return rule;
}

namespace {

struct CommonestWait {
  Id sample = 0;          // One of it, or where the thread never waits its first.
  std::size_t waits = 0;  // The thread's samples there,
  std::size_t all = 0;    // and anywhere.
};

/// By thread.
std::vector<CommonestWait> commonest_waits(const Recording& recording, const IdleRule& rule,
                                           const std::vector<Id>& samples) {
  std::vector<CommonestWait> threads(recording.threads.size());
  std::map<std::pair<Id, Id>, std::size_t> counts;  // By thread and wait.
  std::vector<decltype(counts)::iterator> last(threads.size(),
                                               counts.end());  // A thread seldom changes its wait.
  for (const Id id : samples) {
    const Id thread = recording.samples[id].thread;
    CommonestWait& commonest = threads[thread];
    if (commonest.all++ == 0) commonest.sample = id;
    const std::optional<Id> wait = rule.wait_of_sample[id];
    if (!wait) continue;
    if (last[thread] == counts.end() || last[thread]->first.second != *wait)
      last[thread] = counts.try_emplace({thread, *wait}).first;
    if (++last[thread]->second > commonest.waits) commonest = {id, last[thread]->second, commonest.all};
  }
  return threads;
}

}  // namespace

std::vector<bool> find_idle_threads(const Profile& profile, const std::set<std::string>& idle_elsewhere) {
  const IdleRule rule = idle_rule(profile);
  std::vector<Id> samples(profile.recording.samples.size());
  std::iota(samples.begin(), samples.end(), 0);
  std::vector<bool> is_idle;
  for (const auto& [sample, waits, all] : commonest_waits(profile.recording, rule, samples)) {
    std::size_t percent = rule.percent_of_thread[is_idle.size()];
    if (waits > 0 && !idle_elsewhere.empty() && idle_elsewhere.contains(name_of_wait(profile, sample)))
      percent = std::min(percent, kIdleElsewherePercent);
    is_idle.push_back(waits > 0 && waits * 100 >= all * percent);
  }
  return is_idle;
}

std::vector<ThreadGroup> group_by_wait(const Profile& profile, const std::vector<Id>& samples) {
  if (samples.empty()) return {};
  const Recording& recording = profile.recording;
  const IdleRule rule = idle_rule(profile);
  const std::vector<CommonestWait> waits = commonest_waits(recording, rule, samples);
  const std::vector<Id> shapes = stack_shapes(recording);
  std::map<Id, ThreadGroup> by_shape;
  for (Id thread = 0; thread < waits.size(); ++thread) {
    if (waits[thread].all == 0) continue;
    const Id sample = waits[thread].sample;
    const Id shape = shapes[recording.samples[sample].stack];
    by_shape.try_emplace(shape, ThreadGroup{sample, {}}).first->second.threads.push_back(thread);
  }
  std::vector<std::tuple<bool, bool, std::ptrdiff_t, Id>> order;
  for (const auto& [shape, group] : by_shape) {
    const bool has_main =
        std::ranges::any_of(group.threads, [&](Id id) { return is_main_thread(recording, id); });
    order.emplace_back(rule.percent_of_thread[group.threads[0]] != kIdlePercent, !has_main,
                       -std::ssize(group.threads), shape);
  }
  std::ranges::sort(order);
  std::vector<ThreadGroup> groups;
  groups.reserve(order.size());
  for (const auto& place : order) groups.push_back(std::move(by_shape[std::get<3>(place)]));
  return groups;
}

std::string name_of_wait(const Profile& profile, Id id) {
  const Recording& recording = profile.recording;
  const Sample& sample = recording.samples[id];
  std::string name = sample.syscall ? recording.syscalls[*sample.syscall] : "";
  if (is_main_thread(recording, sample.thread)) name += " main";
  std::size_t named = 0;
  for (const Id frame : recording.stacks[sample.stack].frames) {
    const Id function = recording.frames[frame].function;
    if (recording.functions[function].name.empty()) continue;
    name += ' ' + profile.names[function].plain;
    if (++named == kFramesOfWait) break;
  }
  return name;
}

}  // namespace stackshot
