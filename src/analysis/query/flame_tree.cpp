#include "stackshot/analysis/query/flame_tree.hpp"

#include <algorithm>
#include <map>

namespace stackshot {

std::vector<Id> steps_of(const Profile& profile, const Path& path) {
  std::vector<Id> steps(path.sites.rbegin(), path.sites.rend());
  if (profile.selection.by == RankBy::module)
    steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  if (steps.empty() || profile.recording.stacks[path.stack].end == StackEnd::cut) {
    steps.insert(steps.begin(), kMissingFrames);
  }
  return steps;
}

std::vector<FlameNode> flame_tree(const Profile& profile) {
  struct Branch {
    FlameNode node;
    std::map<Id, std::size_t> children;
  };
  std::vector<Branch> branches(1);
  for (const Trace& trace : profile.traces) {
    std::size_t at = 0;
    for (std::size_t depth = 0; const Id site : steps_of(profile, profile.path_of(trace))) {
      at = branches[at].children.emplace(site, branches.size()).first->second;
      if (at == branches.size()) branches.push_back({{site, depth}});
      branches[at].node.hits += trace.samples.size();
      branches[at].node.weight += trace.weight;
      ++depth;
    }
  }

  // A loop, because a stack can be deeper than our own may grow.
  std::vector<FlameNode> nodes;
  for (std::vector<std::size_t> pending = {0}; !pending.empty();) {
    const Branch& branch = branches[pending.back()];
    if (pending.back() != 0) nodes.push_back(branch.node);
    pending.pop_back();
    std::vector<std::size_t> children;
    for (const auto& [site, child] : branch.children) children.push_back(child);
    std::ranges::stable_sort(children, std::greater(),
                             [&](std::size_t child) { return branches[child].node.weight; });
    for (double start = branch.node.start; const std::size_t child : children) {
      branches[child].node.start = start;
      start += branches[child].node.weight;
    }
    pending.insert(pending.end(), children.rbegin(), children.rend());
  }
  return nodes;
}

}  // namespace stackshot
