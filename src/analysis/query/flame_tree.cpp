#include "stackshot/analysis/query/flame_tree.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <unordered_set>
#include <utility>

namespace stackshot {
namespace {

constexpr std::size_t kWholeAtEachEnd = 100;
constexpr std::size_t kMostFlameRows = 256;
constexpr double kNarrowest = 0.0005;  // Of the width, which is less than a pixel.

/// `stacks` has one entry for each trace.
std::vector<FlameNode> grow_tree(const Profile& profile, const std::vector<std::vector<Id>>& stacks,
                                 double least_weight) {
  struct Branch {
    FlameNode node;
    std::vector<Id> traces;
  };
  std::vector<FlameNode> nodes;
  std::vector<Branch> pending;
  const auto branch_off = [&](const std::vector<Id>& traces, std::size_t depth, double start) {
    std::map<Id, Branch> by_site;
    for (const Id trace : traces) {
      if (depth == stacks[trace].size()) continue;
      const Id site = stacks[trace][depth];
      Branch& branch = by_site.try_emplace(site, Branch{{site, depth}, {}}).first->second;
      branch.node.hits += profile.traces[trace].samples.size();
      branch.node.weight += profile.traces[trace].weight;
      branch.traces.push_back(trace);
    }
    std::vector<Branch> children;
    for (auto& [site, branch] : by_site) {
      if (branch.node.weight >= least_weight) children.push_back(std::move(branch));
    }
    std::ranges::stable_sort(children, std::greater(), [](const Branch& child) { return child.node.weight; });
    for (Branch& child : children) child.node.start = std::exchange(start, start + child.node.weight);
    std::move(children.rbegin(), children.rend(), std::back_inserter(pending));
  };
  std::vector<Id> all(stacks.size());
  std::iota(all.begin(), all.end(), 0);
  for (branch_off(all, 0, 0); !pending.empty() && nodes.size() <= kMostFlameNodes;) {
    const Branch branch = std::move(pending.back());
    pending.pop_back();
    nodes.push_back(branch.node);
    branch_off(branch.traces, branch.node.depth + 1, branch.node.start);
  }
  return nodes;
}

/// Where a stack starts and where it spends its time say the most.
void leave_out_middle(std::vector<Id>& stack, std::size_t rows) {
  if (stack.size() <= rows) return;
  const auto half = static_cast<std::ptrdiff_t>(rows / 2);
  stack.erase(stack.begin() + half, stack.end() - half);
  stack[rows / 2 - 1] = kFramesLeftOut;
}

}  // namespace

std::vector<Id> all_steps(const Profile& profile, const Path& path) {
  std::vector<Id> steps;
  if (path.frames.empty() || profile.recording.stacks[path.stack].end == StackEnd::cut)
    steps.push_back(kMissingFrames);
  const auto is_reverse = [&](Id frame) {
    return profile.recording.frames[frame].role == FrameRole::reverse;
  };
  for (auto frame = path.frames.rbegin(); frame != path.frames.rend(); ++frame) {
    steps.push_back(*frame);
    if (is_reverse(*frame) && (frame + 1 == path.frames.rend() || !is_reverse(frame[1])))
      steps.push_back(kReversePass);
  }
  if (profile.selection.owner && steps.size() > 1 && steps[0] == kMissingFrames)
    std::swap(steps[0], steps[1]);
  return steps;
}

std::vector<Id> bounded_steps(const Profile& profile, const Path& path) {
  std::vector<Id> all = all_steps(profile, path);
  if (path.frames.size() <= kDeepestWhole) return all;
  std::vector<Id> steps;
  std::unordered_set<Id> seen;
  for (std::size_t index = 0; index < all.size(); ++index) {
    const bool is_new =
        seen.insert(is_mark(all[index]) ? all[index] : profile.site_of_frame[all[index]]).second;
    if (is_new || index < kWholeAtEachEnd || index + kWholeAtEachEnd >= all.size()) {
      steps.push_back(all[index]);
    } else if (steps.back() != kRepeatedFrames) {
      steps.push_back(kRepeatedFrames);
    }
  }
  return steps;
}

std::vector<Id> sites_of_steps(const Profile& profile, std::vector<Id> steps) {
  for (Id& step : steps) step = is_mark(step) ? step : profile.site_of_frame[step];
  if (profile.selection.by == RankBy::module)
    steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  return steps;
}

std::vector<Id> without_repeats(std::vector<Id> sites) {
  std::unordered_set<Id> seen;
  std::erase_if(sites, [&](Id site) { return !seen.insert(site).second; });
  return sites;
}

FlameTree flame_tree(const Profile& profile, Recursion recursion) {
  FlameTree tree;
  std::vector<std::vector<Id>> stacks;
  for (const Trace& trace : profile.traces) {
    const std::vector<Id> all = sites_of_steps(profile, all_steps(profile, profile.path_of(trace)));
    stacks.push_back(recursion == Recursion::folded ? without_repeats(all) : all);
    tree.has_folds |= stacks.back().size() < all.size();
    tree.weight += trace.weight;
  }
  // A row has at most 1 / kNarrowest nodes, so this ends at 8 rows or sooner.
  for (std::size_t rows = kMostFlameRows;; rows /= 2) {
    for (std::vector<Id>& stack : stacks) leave_out_middle(stack, rows);
    tree.nodes = grow_tree(profile, stacks, kNarrowest * tree.weight);
    if (tree.nodes.size() <= kMostFlameNodes) return tree;
  }
}

}  // namespace stackshot
