#include "stackshot/analysis/query/typical.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "stackshot/analysis/screen/parts.hpp"

namespace stackshot {

std::vector<Id> typical_first(const Profile& profile, const std::vector<Id>& samples) {
  // Stacks are alike where their own lines and first library call agree: the rest hardly ever does.
  std::map<std::vector<Id>, Id> kinds;
  std::vector<Id> kind_of_path;
  for (const Path& path : profile.paths) {
    const std::size_t depth = library_depth(profile, path);
    std::vector<Id> key;
    std::ranges::copy_if(path.sites, std::back_inserter(key),
                         [&](Id site) { return profile.sites[site].mine; });
    if (key.empty()) {
      key = path.sites;
    } else if (depth > 0) {
      key.push_back(path.sites[depth - 1]);
    }
    kind_of_path.push_back(kinds.try_emplace(std::move(key), static_cast<Id>(kinds.size())).first->second);
  }
  const auto kind_of = [&](Id sample) { return kind_of_path[profile.path_of_sample[sample]]; };
  std::vector<std::ptrdiff_t> sizes(kinds.size());
  for (const Id sample : samples) ++sizes[kind_of(sample)];
  std::vector<std::size_t> seen(kinds.size());
  std::vector<std::tuple<std::size_t, std::ptrdiff_t, Id>> order;
  order.reserve(samples.size());
  for (const Id sample : samples)
    order.emplace_back(seen[kind_of(sample)]++, -sizes[kind_of(sample)], sample);
  std::ranges::sort(order);
  std::vector<Id> result;
  result.reserve(order.size());
  for (const auto& place : order) result.push_back(std::get<2>(place));
  return result;
}

}  // namespace stackshot
