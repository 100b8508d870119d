#include "stackshot/analysis/query/diff.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "stackshot/analysis/profile/ranking.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr double kFalseAlarmChance = 0.05;
constexpr int kContextLines = 3;

/// What an edit elsewhere leaves unchanged: the function, the name of its file or else of its module, and
/// an address within one build.
using Home = std::tuple<std::string, std::string_view, std::optional<std::uint64_t>>;

struct Item {
  const Profile* profile = nullptr;
  Id site = 0;
  std::size_t position = 0;  // In its ranking.
  std::vector<Id> traces;

  const Site& get() const { return profile->sites[site]; }
  const SourceFile& file() const { return profile->recording.files[*get().file]; }

  std::optional<std::string_view> text(int offset) const {
    const auto line = file().lines.find(get().line + static_cast<std::uint32_t>(offset));
    return line == file().lines.end() ? std::nullopt : std::optional(trim(line->second));
  }

  std::int64_t line_in_function() const {
    return std::int64_t{get().line} - profile->recording.functions[*get().function].line;
  }
};

Home home_of(const Profile& profile, const Site& site, const std::set<std::string_view>& other_builds) {
  // An edit renumbers lambdas and OpenMP bodies as it does lines.
  static const RE2 number_in_name(R"((\{\w+)[:#]\d+\})");
  const Module& module = profile.recording.modules[site.module];
  std::string name = site.function ? profile.names[*site.function].plain : "";
  if (site.file) RE2::GlobalReplace(&name, number_in_name, R"(\1})");
  const bool keeps_address =
      profile.selection.by == RankBy::address || other_builds.contains(module.build_id);
  const std::string_view program_or_library = module.is_program && site.function ? "" : module.name();
  return {name, site.file ? base_name(profile.recording.files[*site.file].path) : program_or_library,
          keeps_address ? site.address : std::nullopt};
}

std::map<Home, std::vector<Item>> items_of(const Profile& profile, const Profile& other) {
  std::set<std::string_view> other_builds;
  for (const Module& module : other.recording.modules) {
    if (!module.build_id.empty()) other_builds.insert(module.build_id);
  }
  std::map<Home, std::vector<Item>> homes;
  std::size_t position = 0;
  for (const Row& row : rank_sites(profile)) {
    const Site& site = profile.sites[row.site];
    std::vector<Item>& items = homes[home_of(profile, site, other_builds)];
    auto item = std::ranges::find_if(items, [&](const Item& known) {
      return known.get().line == site.line &&
             (!site.file || known.file().path == profile.recording.files[*site.file].path);
    });
    if (item == items.end()) item = items.insert(item, {&profile, row.site, position++});
    std::vector<Id> traces;
    std::ranges::set_union(item->traces, row.traces, std::back_inserter(traces));
    item->traces = std::move(traces);
  }
  return homes;
}

/// How sure it is that two items of one home are one site, or 0 where they are not.
int likeness(const Item& before, const Item& after) {
  if (!before.get().file || !after.get().file) return 1;
  const int same_place = (before.line_in_function() == after.line_in_function() ? 2 : 0) +
                         (before.get().line == after.get().line ? 1 : 0);
  if (before.profile->selection.by != RankBy::site) return 1 + same_place;
  if (before.file().checksum && before.file().checksum == after.file().checksum) {
    return before.get().line == after.get().line ? 1000 : 0;
  }
  if (!before.text(0) || !after.text(0)) return same_place;
  const auto agrees = [&](int offset) {
    return before.text(offset) && before.text(offset) == after.text(offset);
  };
  int context = 0;
  for (int offset = 1; offset <= kContextLines; ++offset)
    context += int{agrees(offset)} + int{agrees(-offset)};
  if (agrees(0)) return 100 + 4 * context + same_place;
  return agrees(-1) && agrees(1) ? 10 + 4 * context + same_place : 0;  // The line itself was edited.
}

using Pair = std::pair<const Item*, const Item*>;

void pair_up(const std::vector<Item>& before, const std::vector<Item>& after, std::vector<Pair>& pairs) {
  std::vector<std::pair<int, Pair>> candidates;
  for (const Item& first : before) {
    for (const Item& second : after) {
      if (const int score = likeness(first, second); score > 0)
        candidates.push_back({score, {&first, &second}});
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), [](const auto& candidate) { return candidate.first; });
  std::set<const Item*> taken;
  for (const auto& [score, pair] : candidates) {
    if (taken.contains(pair.first) || taken.contains(pair.second)) continue;
    taken.insert({pair.first, pair.second});
    pairs.push_back(pair);
  }
  for (const Item& item : before) {
    if (!taken.contains(&item)) pairs.emplace_back(&item, nullptr);
  }
  for (const Item& item : after) {
    if (!taken.contains(&item)) pairs.emplace_back(nullptr, &item);
  }
}

/// For each site, whether it is only ever called from inside its own runtime or template library.
std::vector<bool> internal_sites(const Profile& profile) {
  enum class Kind : std::uint8_t { other, runtime, templates };
  std::vector<Kind> kinds;
  for (const Site& site : profile.sites) {
    const bool is_template =
        !site.mine && site.function && is_template_library(profile.names[*site.function].plain);
    kinds.push_back(is_runtime_module(profile.recording.modules[site.module]) ? Kind::runtime
                    : is_template                                             ? Kind::templates
                                                                              : Kind::other);
  }
  std::vector<bool> internal(kinds.size(), true);
  for (const Trace& trace : profile.traces) {
    const std::vector<Id>& sites = profile.path_of(trace).sites;
    for (std::size_t index = 0; index < sites.size(); ++index) {
      const Kind kind = kinds[sites[index]];
      if (kind == Kind::other || index + 1 == sites.size() || kinds[sites[index + 1]] != kind)
        internal[sites[index]] = false;
    }
  }
  return internal;
}

/// Holm's method. Sites on the same samples are one comparison.
void mark_significant(std::vector<Change>& changes, std::size_t comparisons, const Profile& base,
                      const Profile& changed) {
  std::vector<std::pair<double, std::size_t>> chances(comparisons);
  for (const Change& change : changes) {
    chances[change.sample_set] = {chance_of_difference(change.before.value, base.observations,
                                                       change.after.value, changed.observations),
                                  change.sample_set};
  }
  std::ranges::sort(chances);
  std::vector<bool> significant(comparisons);
  for (std::size_t index = 0; index < comparisons; ++index) {
    if (!(chances[index].first * double(comparisons - index) <= kFalseAlarmChance)) break;
    significant[chances[index].second] = true;
  }
  for (Change& change : changes) change.significant = significant[change.sample_set];
}

}  // namespace

std::vector<Change> compare(const Profile& base, const Profile& changed) {
  auto before = items_of(base, changed);
  auto after = items_of(changed, base);
  for (const auto& home : after) before.try_emplace(home.first);
  std::vector<Pair> pairs;
  for (const auto& [home, items] : before) pair_up(items, after[home], pairs);
  std::ranges::sort(pairs, {}, [](const Pair& pair) {
    return std::pair(pair.first == nullptr, (pair.first != nullptr ? pair.first : pair.second)->position);
  });

  const std::vector<bool> internal_before = internal_sites(base);
  const std::vector<bool> internal_after = internal_sites(changed);
  std::vector<Change> changes;
  std::map<std::pair<std::vector<Id>, std::vector<Id>>, std::size_t> evidence;
  for (const auto& [first, second] : pairs) {
    Change change;
    std::pair<std::vector<Id>, std::vector<Id>> traces;
    if (first != nullptr) std::tie(change.base_site, traces.first) = std::tie(first->site, first->traces);
    if (second != nullptr) std::tie(change.new_site, traces.second) = std::tie(second->site, second->traces);
    change.is_internal = (first == nullptr || internal_before[first->site]) &&
                         (second == nullptr || internal_after[second->site]);
    change.before = base.share_of(traces.first);
    change.after = changed.share_of(traces.second);
    change.sample_set = evidence.try_emplace(std::move(traces), evidence.size()).first->second;
    changes.push_back(change);
  }
  mark_significant(changes, evidence.size(), base, changed);
  std::ranges::stable_sort(changes, std::greater(), [](const Change& change) {
    return std::llround(std::abs(change.after.value - change.before.value) * 1e9);
  });
  return changes;
}

}  // namespace stackshot
