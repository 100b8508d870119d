#include "stackshot/analysis/query/typical.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <tuple>

#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/support/interner.hpp"

namespace stackshot {
namespace {

/// Stacks that are alike: their own lines and first library call agree. The rest hardly ever does.
struct Kind {
  std::vector<Id> steps;  // From the outside in.
  std::ptrdiff_t samples = 0;
};

std::vector<Id> steps_of_kind(const Profile& profile, const Path& path) {
  std::vector<Id> steps;
  std::copy_if(path.sites.rbegin(), path.sites.rend(), std::back_inserter(steps),
               [&](Id site) { return profile.sites[site].mine; });
  if (steps.empty()) return {path.sites.rbegin(), path.sites.rend()};
  if (const std::size_t depth = library_depth(profile, path); depth > 0)
    steps.push_back(path.sites[depth - 1]);
  return steps;
}

/// The commonest stack may lie on a small branch, where a large one is spread over many. So at each fork this
/// takes the branch with the most samples.
Id end_of_heaviest_path(const std::vector<Kind>& kinds) {
  std::vector<Id> left(kinds.size());
  std::iota(left.begin(), left.end(), 0);
  for (std::size_t depth = 0; left.size() > 1; ++depth) {
    const auto step = [&](Id kind) {
      return depth < kinds[kind].steps.size() ? std::optional(kinds[kind].steps[depth]) : std::nullopt;
    };
    std::map<std::optional<Id>, std::ptrdiff_t> branches;
    for (const Id kind : left) branches[step(kind)] += kinds[kind].samples;
    const auto heaviest =
        std::ranges::max_element(branches, {}, [](const auto& branch) { return branch.second; });
    std::erase_if(left, [&](Id kind) { return step(kind) != heaviest->first; });
  }
  return left.front();
}

}  // namespace

std::vector<Id> typical_first(const Profile& profile, const std::vector<Id>& samples) {
  if (samples.empty()) return {};
  std::vector<Kind> kinds;
  Interner<std::vector<Id>> known;
  std::map<Id, Id> kind_of_path;
  for (const Id sample : samples) {
    const auto [entry, is_new] = kind_of_path.try_emplace(profile.path_of_sample[sample]);
    if (is_new) {
      const std::vector<Id> steps = steps_of_kind(profile, profile.paths[entry->first]);
      entry->second = known.intern(kinds, steps, [&] { return Kind{steps}; });
    }
    ++kinds[entry->second].samples;
  }
  const Id heaviest = end_of_heaviest_path(kinds);
  std::vector<std::size_t> seen(kinds.size());
  std::vector<std::tuple<std::size_t, bool, std::ptrdiff_t, Id>> order;
  order.reserve(samples.size());
  for (const Id sample : samples) {
    const Id kind = kind_of_path[profile.path_of_sample[sample]];
    order.emplace_back(seen[kind]++, kind != heaviest, -kinds[kind].samples, sample);
  }
  std::ranges::sort(order);
  std::vector<Id> result;
  result.reserve(order.size());
  for (const auto& place : order) result.push_back(std::get<3>(place));
  return result;
}

}  // namespace stackshot
