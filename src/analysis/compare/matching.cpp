#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "stackshot/analysis/compare/lines.hpp"
#include "stackshot/knowledge/libraries.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr int kContextLines = 3;
/// A line is compared with this many on each side of it, among those that are like it in one way.
constexpr std::ptrdiff_t kNearest = 4;

/// What an edit elsewhere leaves unchanged: the function, the name of its file or for unnamed code of its
/// module, and under --by address the address.
using Home = std::tuple<std::size_t, std::string_view, std::optional<std::uint64_t>>;

/// A line of one profile.
struct Item {
  const Profile* profile = nullptr;
  Line::Extent extent = Line::Extent::site;
  std::vector<Id> sites;
  std::optional<std::size_t> line;  // Once it is matched.

  const Site& get() const { return profile->sites[sites.front()]; }
  const SourceFile& file() const { return profile->recording.files[*get().file]; }

  std::optional<std::string_view> text(int offset) const {
    const auto line = file().lines.find(get().line + static_cast<std::uint32_t>(offset));
    return line == file().lines.end() ? std::nullopt : std::optional(trim(line->second));
  }

  std::int64_t line_in_function() const {
    return std::int64_t{get().line} - profile->recording.functions[*get().function].line;
  }
};

/// The sites on listed samples, the commonest first.
std::vector<Id> used_sites(const Profile& profile) {
  std::vector<std::size_t> of_path(profile.paths.size());
  for (const Id sample : profile.listed) ++of_path[profile.path_of_sample[sample]];
  std::vector<std::size_t> uses(profile.sites.size());
  std::vector<Id> sites;
  for (Id path = 0; path < of_path.size(); ++path) {
    if (of_path[path] == 0) continue;
    for (auto site = profile.paths[path].sites.rbegin(); site != profile.paths[path].sites.rend(); ++site) {
      if (uses[*site] == 0) sites.push_back(*site);
      uses[*site] += of_path[path];
    }
  }
  std::ranges::stable_sort(sites, std::greater(), [&](Id site) { return uses[site]; });
  return sites;
}

/// A library's version is a part of its file's name.
std::string_view without_version(std::string_view module) { return module.substr(0, module.find(".so.")); }

/// Sorts each profile's sites into homes, by what all the profiles together allow.
class Homes {
 public:
  explicit Homes(const Profiles& profiles) : profiles_(profiles) {
    for (const Profile* profile : profiles) {
      sites_.push_back(used_sites(*profile));
      for (const Module& module : profile->recording.modules) {
        const auto [first, is_new] = builds_.try_emplace(without_version(module.name()), module.build_id);
        if (first->second != module.build_id) rebuilt_.insert(first->first);
      }
    }
    for (std::size_t side = 0; side < profiles.size(); ++side) number_functions(side);
  }

  std::map<Home, std::vector<Item>> items_of(std::size_t side) const {
    const Profile& profile = *profiles_[side];
    std::map<Home, std::vector<Item>> homes;
    std::map<std::tuple<Home, std::string_view, std::uint32_t>, std::size_t> known;
    for (const Id id : sites_[side]) {
      const Site& site = profile.sites[id];
      const std::size_t function = site.function ? numbers_[side][*site.function] : 0;
      const bool by_address = profile.selection.by == RankBy::address;
      // The C library's lines are of no use to a reader, though its debug files may give them.
      const bool is_runtime = !site.mine && site.language == Language::native &&
                              is_runtime_module(profile.recording.modules[site.module]);
      const bool has_line = site.file && (by_address || (!without_lines_.contains(function) && !is_runtime));
      const std::string_view path = has_line ? profile.recording.files[*site.file].path : std::string_view();
      const std::string_view module = function == 0 ? without_version(profile.module_of(site)) : "";
      const Home home(function, has_line ? base_name(path) : module,
                      by_address ? site.address : std::nullopt);
      const auto extent = has_line || by_address ? Line::Extent::site
                          : function != 0        ? Line::Extent::function
                                                 : Line::Extent::module;
      std::vector<Item>& items = homes[home];
      const auto [entry, is_new] = known.try_emplace({home, path, has_line ? site.line : 0}, items.size());
      if (is_new) items.push_back({&profile, extent});
      items[entry->second].sites.push_back(id);
    }
    return homes;
  }

 private:
  /// Gives each function a number that it has in every recording, or 0 where nothing identifies it.
  void number_functions(std::size_t side) {
    // An edit renumbers lambdas and OpenMP bodies as it does lines.
    static const RE2 number_in_name(R"((\{\w+)[:#]\d+\})");
    const Profile& profile = *profiles_[side];
    std::vector<std::size_t>& numbers = numbers_.emplace_back();
    for (Id id = 0; id < profile.names.size(); ++id) {
      const Function& function = profile.recording.functions[id];
      std::string name = profile.names[id].plain;
      if (function.file) RE2::GlobalReplace(&name, number_in_name, R"(\1})");
      const bool is_lost =
          function.name.empty() &&
          rebuilt_.contains(without_version(profile.recording.modules[function.module].name()));
      numbers.push_back(is_lost ? 0
                                : by_name_.try_emplace(std::move(name), by_name_.size() + 1).first->second);
    }
    std::map<std::size_t, bool> has_lines;
    for (const Id id : sites_[side]) {
      const Site& site = profile.sites[id];
      if (site.function) has_lines[numbers[*site.function]] |= site.file.has_value();
    }
    for (const auto& [function, has_some] : has_lines) {
      if (!has_some) without_lines_.insert(function);
    }
  }

  const Profiles& profiles_;
  std::vector<std::vector<Id>> sites_;
  std::map<std::string_view, std::string_view> builds_;
  std::set<std::string_view> rebuilt_;  // Modules.
  std::map<std::string, std::size_t> by_name_;
  std::vector<std::vector<std::size_t>> numbers_;
  std::set<std::size_t> without_lines_;  // The functions that have none in some profile.
};

/// How sure it is that two items of one home are one site, or 0 where they are not.
int likeness(const Item& before, const Item& after) {
  if (before.extent != Line::Extent::site || !before.get().file || !after.get().file) return 1;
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
  if (item.extent != Line::Extent::site || !item.get().file) return {{}};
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
/// Gives items of one side the lines of a later side's items.
void pair_up(std::vector<Item>& before, const std::vector<Item>& after, std::size_t side,
             std::vector<Line>& lines) {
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
    if (before[first].line || !lines[*after[second].line].sites[side].empty()) continue;
    before[first].line = after[second].line;
    lines[*after[second].line].sites[side] = before[first].sites;
  }
}

}  // namespace

std::size_t Line::side() const {
  std::size_t last = sites.size() - 1;
  while (sites[last].empty()) --last;
  return last;
}

std::vector<Line> match_lines(const Profiles& profiles) {
  const Homes homes(profiles);
  std::vector<std::map<Home, std::vector<Item>>> sides(profiles.size());
  std::vector<Line> lines;
  for (std::size_t side = sides.size(); side-- > 0;) {
    sides[side] = homes.items_of(side);
    for (auto& [home, items] : sides[side]) {
      for (std::size_t later = side + 1; later < sides.size(); ++later) {
        if (std::ranges::all_of(items, [](const Item& item) { return item.line.has_value(); })) break;
        if (const auto same = sides[later].find(home); same != sides[later].end())
          pair_up(items, same->second, side, lines);
      }
      for (Item& item : items) {
        if (item.line) continue;
        item.line = lines.size();
        lines.push_back({std::vector<std::vector<Id>>(sides.size()), item.extent});
        lines.back().sites[side] = item.sites;
      }
    }
  }
  return lines;
}

LineName name_line(const Profiles& profiles, const Line& line) {
  const Profile& profile = *profiles[line.side()];
  const Site& site = profile.sites[line.site()];
  const std::string module(profile.module_of(site));
  if (line.extent == Line::Extent::module) {
    if (!site.function) return {module, "", "", module, site.mine};
    return {module, "(code with no names)", "", "unnamed code in " + module, site.mine};
  }
  const std::string function(profile.name_of(site));
  const bool is_named = site.function && !profile.recording.functions[*site.function].name.empty();
  if (line.extent == Line::Extent::function)
    return {is_named ? module : function, is_named ? function : "", "", function, site.mine};
  const std::string place = profile.place_of(site);
  return {place, is_named ? function : "", std::string(profile.source_of(site)),
          profile.selection.by == RankBy::function ? function : place, site.mine};
}

}  // namespace stackshot
