#include "matching.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "stackshot/analysis/profile/ranking.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr int kContextLines = 3;
/// A line is compared with this many on each side of it, among those that are like it in one way.
constexpr std::ptrdiff_t kNearest = 4;

/// What an edit elsewhere leaves unchanged: the function, the name of its file or else of its module, and
/// an address within one build.
using Home = std::tuple<std::size_t, std::string_view, std::optional<std::uint64_t>>;

struct Item {
  const Profile* profile = nullptr;
  Side side;
  bool is_taken = false;

  const Site& get() const { return profile->sites[side.sites.front()]; }
  const SourceFile& file() const { return profile->recording.files[*get().file]; }

  std::optional<std::string_view> text(int offset) const {
    const auto line = file().lines.find(get().line + static_cast<std::uint32_t>(offset));
    return line == file().lines.end() ? std::nullopt : std::optional(trim(line->second));
  }

  std::int64_t line_in_function() const {
    return std::int64_t{get().line} - profile->recording.functions[*get().function].line;
  }
};

/// For each function, a number that it has in both recordings. `numbers` holds those given so far.
std::vector<std::size_t> number_functions(const Profile& profile,
                                          std::map<std::string, std::size_t>& numbers) {
  // An edit renumbers lambdas and OpenMP bodies as it does lines.
  static const RE2 number_in_name(R"((\{\w+)[:#]\d+\})");
  std::vector<std::size_t> result;
  for (Id id = 0; id < profile.names.size(); ++id) {
    std::string name = profile.names[id].plain;
    if (profile.recording.functions[id].file) RE2::GlobalReplace(&name, number_in_name, R"(\1})");
    result.push_back(numbers.try_emplace(std::move(name), numbers.size() + 1).first->second);
  }
  return result;
}

std::map<Home, std::vector<Item>> items_of(const Profile& profile, const Profile& other,
                                           std::map<std::string, std::size_t>& numbers) {
  const Recording& recording = profile.recording;
  const std::vector<std::size_t> functions = number_functions(profile, numbers);
  std::set<std::string_view> other_builds;
  for (const Module& module : other.recording.modules) {
    if (!module.build_id.empty()) other_builds.insert(module.build_id);
  }
  std::map<Home, std::vector<Item>> homes;
  std::map<std::tuple<Home, std::string_view, std::uint32_t>, std::size_t> known;
  for (const Row& row : rank_sites(profile)) {
    const Site& site = profile.sites[row.site];
    const Module& module = recording.modules[site.module];
    const bool keeps_address =
        profile.selection.by == RankBy::address || other_builds.contains(module.build_id);
    const std::string_view path = site.file ? recording.files[*site.file].path : std::string_view();
    const std::string_view library = module.is_program && site.function ? "" : profile.module_of(site);
    const Home home(site.function ? functions[*site.function] : 0, site.file ? base_name(path) : library,
                    keeps_address ? site.address : std::nullopt);
    std::vector<Item>& items = homes[home];
    const auto [entry, is_new] = known.try_emplace({home, path, site.line}, items.size());
    if (is_new) items.push_back({&profile, {.position = known.size()}});
    Side& side = items[entry->second].side;
    side.sites.push_back(row.site);
    side.traces.insert(side.traces.end(), row.traces.begin(), row.traces.end());
  }
  for (auto& [home, items] : homes) {
    for (Item& item : items) {
      std::vector<Id>& traces = item.side.traces;
      std::ranges::sort(traces);
      traces.erase(std::unique(traces.begin(), traces.end()), traces.end());
    }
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

/// A way in which lines may be alike, a digest of the text that must agree for it, and a position.
using Key = std::tuple<int, std::size_t, std::int64_t>;

/// One for each way in which likeness() finds lines alike.
std::vector<Key> keys_of(const Item& item) {
  if (!item.get().file) return {{}};
  const auto digest = [&](std::initializer_list<int> offsets) {
    std::string text;
    for (const int offset : offsets) text += fmt::format("{}\n", item.text(offset).value_or(""));
    return std::hash<std::string>()(text);
  };
  const std::int64_t place = item.line_in_function();
  return {{0, 0, item.get().line},        {1, 0, place},
          {2, digest({0}), place},        {3, digest({-1, 1}), place},
          {4, digest({-1, 0, 1}), place}, {5, digest({-3, -2, -1, 0, 1, 2, 3}), place}};
}

/// Generated code has thousands of lines in a function, so each is compared only with a few.
void pair_up(std::vector<Item>& before, std::vector<Item>& after, std::vector<Match>& matches) {
  std::vector<std::pair<Key, std::size_t>> index;
  for (std::size_t second = 0; second < after.size() && !before.empty(); ++second) {
    for (const Key& key : keys_of(after[second])) index.emplace_back(key, second);
  }
  std::ranges::sort(index);
  std::vector<std::tuple<int, std::size_t, std::size_t>> candidates;  // The likest first.
  for (std::size_t first = 0; first < before.size() && !index.empty(); ++first) {
    std::set<std::size_t> near;
    for (const Key& key : keys_of(before[first])) {
      const auto at = std::ranges::lower_bound(index, std::pair(key, std::size_t{0})) - index.begin();
      for (auto other = std::max<std::ptrdiff_t>(at - kNearest, 0);
           other < std::min(at + kNearest, std::ssize(index)); ++other)
        near.insert(index[static_cast<std::size_t>(other)].second);
    }
    for (const std::size_t second : near) {
      if (const int score = likeness(before[first], after[second]); score > 0)
        candidates.emplace_back(-score, first, second);
    }
  }
  std::ranges::sort(candidates);
  for (const auto& [score, first, second] : candidates) {
    if (before[first].is_taken || after[second].is_taken) continue;
    before[first].is_taken = after[second].is_taken = true;
    matches.push_back({std::move(before[first].side), std::move(after[second].side)});
  }
  for (Item& item : before) {
    if (!item.is_taken) matches.push_back({std::move(item.side), {}});
  }
  for (Item& item : after) {
    if (!item.is_taken) matches.push_back({{}, std::move(item.side)});
  }
}

}  // namespace

std::vector<Match> match_sites(const Profile& base, const Profile& changed) {
  std::map<std::string, std::size_t> numbers;
  auto before = items_of(base, changed, numbers);
  auto after = items_of(changed, base, numbers);
  for (const auto& home : after) before.try_emplace(home.first);
  std::vector<Match> matches;
  for (auto& [home, items] : before) pair_up(items, after[home], matches);
  std::ranges::sort(matches, {}, [](const Match& match) {
    const bool is_new = match.before.sites.empty();
    return std::pair(is_new, (is_new ? match.after : match.before).position);
  });
  return matches;
}

}  // namespace stackshot
