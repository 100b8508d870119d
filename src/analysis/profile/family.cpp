#include "family.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/knowledge/launchers.hpp"
#include "stackshot/knowledge/pools.hpp"

namespace stackshot {
namespace {

/// The call that a child makes follows the fork closely, and a recording has a few lines around each site.
bool follows_fork(const Recording& recording, const Frame& frame) {
  constexpr std::uint32_t kKeptLines = 3;
  if (!frame.file) return false;
  const Function& function = recording.functions[frame.function];
  const std::uint32_t first = std::max(frame.line - std::min(frame.line, kKeptLines),
                                       function.file == frame.file ? std::min(function.line, frame.line) : 0);
  const auto& lines = recording.files[*frame.file].lines;
  return std::any_of(lines.lower_bound(first), lines.upper_bound(frame.line),
                     [](const auto& line) { return is_forking_source(line.second); });
}

}  // namespace

Family::Family(const Recording& recording)
    : of_process(recording.processes.size()), born(recording.threads.size()) {
  const std::vector<Process>& processes = recording.processes;
  std::map<std::pair<Id, int>, std::vector<Id>> entries;  // By window and pid.
  std::multimap<std::pair<Id, int>, std::pair<Id, int>> children;
  std::map<std::string_view, std::pair<Id, bool>> commands;
  for (Id id = 0; id < processes.size(); ++id) {
    const Process& process = processes[id];
    std::vector<Id>& same = entries[{process.window, process.pid}];
    if (same.empty())
      children.emplace(std::pair(process.window, process.parent_pid), std::pair(process.window, process.pid));
    same.push_back(id);
    const auto [command, is_new] = commands.try_emplace(process.command, Id(commands.size()), false);
    if (is_new) command->second.second = is_launcher(process.command);
    std::tie(of_process[id].command, of_process[id].is_launcher) = command->second;
  }

  using Entry = decltype(entries)::node_type;
  std::vector<std::pair<Entry, std::optional<Pid>>> found;  // Parents first, each with its parent.
  std::vector<std::pair<Id, int>> roots;
  for (const auto& [parent, child] : children) {
    if (!entries.contains(parent)) roots.push_back(child);
  }
  found.reserve(roots.size());
  for (const auto& root : roots) found.emplace_back(entries.extract(root), std::nullopt);
  for (; pids < found.size() || !entries.empty(); ++pids) {
    // Ids that were used again can make a cycle.
    if (pids == found.size()) found.emplace_back(entries.extract(entries.begin()), std::nullopt);
    const std::size_t before = found.size();
    for (auto [child, end] = children.equal_range(found[pids].first.key()); child != end; ++child) {
      if (Entry entry = entries.extract(child->second)) found.emplace_back(std::move(entry), Pid(pids));
    }
    for (const Id id : found[pids].first.mapped()) {
      Member& member = of_process[id];
      member.pid = Pid(pids);
      member.parent = found[pids].second;
      member.has_children = found.size() > before;
      if (!member.parent) continue;
      for (const Id parent : found[*member.parent].first.mapped()) {
        if (of_process[parent].command == member.command &&
            processes[parent].arguments == processes[id].arguments)
          member.forks = of_process[parent].forks + 1;
      }
    }
  }
  for (std::size_t id = recording.samples.size(); id-- > 0;)
    born[recording.samples[id].thread] = recording.samples[id].instant;
}

void drop_inherited_frames(Profile& profile, const Family& family) {
  const Recording& recording = profile.recording;
  std::vector<std::optional<bool>> is_forker(recording.frames.size());
  const auto forked = [&](Id id) {
    const Frame& frame = recording.frames[id];
    if (!is_forker[id]) {
      is_forker[id] = profile.own_frames[id] ? follows_fork(recording, frame)
                                             : is_forking_function(profile.names[frame.function].plain);
    }
    return *is_forker[id];
  };
  std::map<std::pair<Id, std::size_t>, Id> paths;  // By stack and forks.
  for (Id id = 0; id < recording.samples.size(); ++id) {
    const Sample& sample = recording.samples[id];
    std::size_t forks = family.of_process[recording.threads[sample.thread].process].forks;
    if (forks == 0 || !is_main_thread(recording, sample.thread)) continue;
    const auto [path, is_new] = paths.try_emplace({sample.stack, forks}, sample.stack);
    if (is_new) {
      const std::vector<Id>& frames = recording.stacks[sample.stack].frames;
      auto end = frames.end();
      // A forker further in than that is this process's own, as the parent of others.
      for (auto frame = frames.rbegin(); frame != frames.rend() && forks > 0; ++frame) {
        if (!forked(*frame)) continue;
        end = frame.base();
        --forks;
      }
      if (end != frames.end()) {
        path->second = static_cast<Id>(profile.paths.size());
        profile.paths.push_back({.stack = sample.stack, .frames = {frames.begin(), end}, .is_forked = true});
      }
    }
    profile.path_of_sample[id] = path->second;
  }
}

}  // namespace stackshot
