#include "idle.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace stackshot {
namespace {

constexpr std::size_t kIdlePercent = 95;
/// A launcher also starts up and tidies up, which in a short job is much of its life.
constexpr std::size_t kLauncherIdlePercent = 50;

struct Waits {
  std::size_t samples = 0;
  std::size_t blocked = 0;
  std::size_t for_children = 0;                 // Outside the user's own code.
  std::map<Id, std::pair<std::size_t, Id>> on;  // By shape: how many samples, and one of them.
};

/// For each stack, the first with the same frames. How a walk ended does not make it another stack.
std::vector<Id> stack_shapes(const Recording& recording) {
  const auto by_frames = [&](Id a, Id b) { return recording.stacks[a].frames < recording.stacks[b].frames; };
  std::set<Id, decltype(by_frames)> first(by_frames);
  std::vector<Id> shapes;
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
  static const Pattern launcher(
      R"(^((ba|da|z|k|c|tc|fi)?sh|g?make|ninja|ctest|cmake|xargs|time|timeout|srun|slurmstepd)"
      R"(|mpi(run|exec)(\..*)?|orte(run|d)|prte(run|d)?|hydra_pmi_proxy)$)",
      "");
  std::set<std::pair<Id, int>> parents;
  for (const Process& process : recording.processes) parents.emplace(process.window, process.parent_pid);
  std::vector<bool> launchers;
  for (const Process& process : recording.processes) {
    launchers.push_back(parents.contains({process.window, process.pid}) && launcher.matches(process.command));
  }
  return launchers;
}

}  // namespace

std::vector<ThreadGroup> find_idle_threads(const Profile& profile, const std::vector<Id>& samples) {
  const Recording& recording = profile.recording;
  const std::vector<Id> shapes = stack_shapes(recording);
  std::vector<Waits> waits(recording.threads.size());
  for (const Id id : samples) {
    const Sample& sample = recording.samples[id];
    Waits& thread = waits[sample.thread];
    ++thread.samples;
    if (sample.state != ThreadState::blocked) continue;
    ++thread.blocked;
    if (waits_for_child(profile, sample)) ++thread.for_children;
    ++thread.on.try_emplace(shapes[sample.stack], 0, id).first->second.first;
  }

  const std::vector<bool> launchers = find_launchers(recording);
  std::map<Id, ThreadGroup> by_shape;
  for (Id id = 0; id < waits.size(); ++id) {
    const Waits& thread = waits[id];
    if (thread.blocked == 0) continue;
    const auto& [shape, most] =
        *std::ranges::max_element(thread.on, {}, [](auto& on) { return on.second.first; });
    const auto reaches = [&](std::size_t count, std::size_t percent) {
      return count * 100 >= thread.samples * percent;
    };
    // A script waits on a different stack for each of its commands.
    if (reaches(most.first, kIdlePercent) || reaches(thread.for_children, kIdlePercent) ||
        (launchers[recording.threads[id].process] && reaches(thread.blocked, kLauncherIdlePercent))) {
      by_shape.try_emplace(shape, ThreadGroup{most.second, {}}).first->second.threads.push_back(id);
    }
  }

  std::vector<std::tuple<bool, bool, std::ptrdiff_t, Id>> order;
  for (const auto& [shape, group] : by_shape) {
    const bool has_main = std::ranges::any_of(group.threads, [&](Id id) {
      return recording.threads[id].tid == recording.processes[recording.threads[id].process].pid;
    });
    order.emplace_back(launchers[recording.threads[group.threads[0]].process], !has_main,
                       -std::ssize(group.threads), shape);
  }
  std::ranges::sort(order);
  std::vector<ThreadGroup> groups;
  groups.reserve(order.size());
  for (const auto& place : order) groups.push_back(std::move(by_shape[std::get<3>(place)]));
  return groups;
}

}  // namespace stackshot
