#include "stackshot/analysis/query/lookup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <functional>

#include "stackshot/analysis/profile/tally.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/pattern.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostCandidates = 10;
constexpr std::size_t kLongestCandidate = 300;

/// Sites by the text that would name them.
using Things = std::map<std::string, std::vector<Id>>;
using Filter = std::function<bool(const Site&)>;
using Namer = std::function<std::string(const Site&)>;

bool ends_at(std::string_view whole, std::string_view end, std::string_view separator) {
  return !end.empty() && whole.ends_with(end) &&
         (whole.size() == end.size() || whole.substr(0, whole.size() - end.size()).ends_with(separator));
}

std::string folded_case(std::string_view text) {
  std::string result;
  for (const char byte : text) result += static_cast<char>(std::tolower(static_cast<unsigned char>(byte)));
  return result;
}

/// Whether two words differ in no more than one place of a few letters, as after a slip of the hand.
bool is_near(std::string_view first, std::string_view second) {
  const auto start = std::ranges::mismatch(first, second).in1 - first.begin();
  const auto end =
      std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend()).first - first.rbegin();
  return first.size() > 3 && start + end + 2 >= std::max(std::ssize(first), std::ssize(second));
}

std::string_view last_scope(std::string_view name) { return name.substr(name.rfind(':') + 1); }

class Lookup {
 public:
  Lookup(const Profile& profile, std::string text) : profile_(profile), text_(std::move(text)) {
    while (text_.starts_with("./")) text_.erase(0, 2);
  }

  SiteGroup site() const {
    if (profile_.selection.by == RankBy::module) return module();
    const std::size_t colon = text_.rfind(':');
    const auto line =
        colon == std::string::npos ? std::nullopt : parse_integer<std::uint32_t>(text_.substr(colon + 1));
    const std::string file = line ? text_.substr(0, colon) : text_;
    const Namer place = [&](const Site& site) { return profile_.place_of(site); };
    Things things = collect(
        [&](const Site& site) {
          return line ? site.line == *line && is_in(site, file) : site.address && place(site) == text_;
        },
        place);
    if (!things.empty()) return only(things, SiteGroup::Kind::line);
    if (things = functions(); !things.empty()) return only(things, SiteGroup::Kind::function);

    things = collect([&](const Site& site) { return is_in(site, file); }, place);
    if (things.empty() && line)
      things = collect([&](const Site& site) { return is_in_like(site, file); }, place);
    if (things.empty() && !line) things = like_functions();
    throw no_match(things.empty() ? fallback(place) : things);
  }

  SiteGroup source() const {
    const Namer file_name = [&](const Site& site) {
      return site.file ? profile_.file_names[*site.file] : "";
    };
    Things things = collect([&](const Site& site) { return is_in(site, text_); }, file_name);
    if (!things.empty()) return only(things, SiteGroup::Kind::file);
    if (things = functions(); !things.empty())
      return with_inner_functions(only(things, SiteGroup::Kind::function));

    things = like_functions();
    things.merge(collect([&](const Site& site) { return is_in_like(site, text_); }, file_name));
    throw no_match(things.empty() ? fallback([&](const Site& site) { return plain(site); }) : things);
  }

  /// The functions that the text names. One that it names in full beats one that it names the end of.
  Things functions() const {
    const Namer qualified = [&](const Site& site) { return home(site) + ":" + plain(site); };
    Things things = collect(
        [&](const Site& site) {
          const Function& function = profile_.recording.functions[*site.function];
          return text_ == plain(site) || text_ == profile_.names[*site.function].distinct ||
                 text_ == function.name || text_ == function.symbol || ends_at(qualified(site), text_, "/");
        },
        qualified);
    if (!things.empty()) return things;
    // Fortran's names may be written in capitals, and its compilers give them in small letters.
    static const Pattern fortran(R"(\.(?i:f|for|f77|f90|f95|f03|f08)$)");
    const std::string in_small_letters = folded_case(text_);
    return collect(
        [&](const Site& site) {
          return ends_at(plain(site), text_, "::") ||
                 ends_at(profile_.names[*site.function].distinct, text_, "::") ||
                 (ends_at(plain(site), in_small_letters, "::") && fortran.matches(home(site)));
        },
        qualified);
  }

  /// The file that defines the site's function, or else its module.
  std::string home(const Site& site) const {
    const std::optional<Id> file = profile_.recording.functions[*site.function].file;
    return file ? profile_.file_names[*file] : std::string(profile_.recording.modules[site.module].name());
  }

 private:
  /// Its lambdas and OpenMP bodies are among its lines.
  SiteGroup with_inner_functions(SiteGroup target) const {
    const std::string prefix = plain(profile_.sites[target.sites.front()]) + "::{";
    for (Id id = 0; id < profile_.sites.size(); ++id) {
      if (profile_.sites[id].function && plain(profile_.sites[id]).starts_with(prefix))
        target.sites.push_back(id);
    }
    std::ranges::sort(target.sites);
    return target;
  }

  SiteGroup module() const {
    Things modules;
    for (Id id = 0; id < profile_.sites.size(); ++id)
      modules[profile_.place_of(profile_.sites[id])].push_back(id);
    if (!modules.contains(text_)) throw no_match(modules);
    return {SiteGroup::Kind::file, text_, modules[text_]};
  }

  const std::string& plain(const Site& site) const { return profile_.names[*site.function].plain; }

  bool is_in(const Site& site, std::string_view file) const {
    return site.file && ends_at(profile_.recording.files[*site.file].path, file, "/");
  }

  bool is_in_like(const Site& site, std::string_view file) const {
    if (!site.file) return false;
    const std::string name = folded_case(base_name(profile_.recording.files[*site.file].path));
    const std::string given = folded_case(base_name(file));
    return name.find(given) != std::string::npos || is_near(name, given);
  }

  Things like_functions() const {
    const std::string given = folded_case(last_scope(text_));
    return collect(
        [&](const Site& site) {
          const std::string name = folded_case(plain(site));
          return name.find(given) != std::string::npos || is_near(last_scope(name), given);
        },
        [&](const Site& site) { return plain(site); });
  }

  Things fallback(const Namer& name) const {
    const Things own = collect([](const Site& site) { return site.mine; }, name);
    return !own.empty()
               ? own
               : collect([](const Site&) { return true; }, [&](const Site& site) { return plain(site); });
  }

  Things collect(const Filter& wanted, const Namer& name) const {
    Things things;
    for (Id id = 0; id < profile_.sites.size() && !text_.empty(); ++id) {
      const Site& site = profile_.sites[id];
      if (site.function && wanted(site)) things[name(site)].push_back(id);
    }
    return things;
  }

  /// One to a line, the largest share first.
  std::string listing(const Things& things) const {
    std::map<Id, std::string_view> names;
    for (const auto& [name, sites] : things) {
      for (const Id site : sites) names[site] = name;
    }
    Tally<std::string_view> tally;
    for (Id trace = 0; trace < profile_.traces.size(); ++trace) {
      for (const Id site : profile_.path_of(profile_.traces[trace]).sites) {
        if (const auto name = names.find(site); name != names.end()) tally.add(name->second, trace);
      }
    }
    std::map<std::string_view, double> shares;
    for (const auto& entry : tally.ranked(profile_)) shares[entry.key] = entry.share.value;
    std::vector<std::string_view> order;
    for (const auto& thing : things) order.push_back(thing.first);
    std::ranges::stable_sort(order, std::greater(), [&](std::string_view name) { return shares[name]; });
    std::string text;
    for (std::size_t index = 0; index < std::min(order.size(), kMostCandidates); ++index) {
      text += fmt::format("\n{:4.0f}%  {}", shares[order[index]] * 100,
                          printable(order[index].substr(0, kLongestCandidate)));
    }
    if (order.size() > kMostCandidates)
      text += fmt::format("\n       and {} more", order.size() - kMostCandidates);
    return text;
  }

  Error no_match(const Things& candidates) const {
    return {fmt::format("no sample is on '{}'", text_),
            candidates.empty() ? "`stackshot report --all` lists every site."
                               : "The recording has these:" + listing(candidates)};
  }

  SiteGroup only(const Things& things, SiteGroup::Kind kind) const {
    if (things.size() > 1) {
      throw Error(fmt::format("'{}' matches {} things", text_, things.size()),
                  "Give one of these:" + listing(things));
    }
    const auto& [name, sites] = *things.begin();
    if (kind != SiteGroup::Kind::function) return {kind, name, sites};
    const Site& first = profile_.sites[sites.front()];
    const bool is_one = std::ranges::all_of(
        sites, [&](Id site) { return profile_.name_of(profile_.sites[site]) == profile_.name_of(first); });
    return {kind, is_one ? std::string(profile_.name_of(first)) : plain(first), sites};
  }

  const Profile& profile_;
  std::string text_;
};

}  // namespace

bool SiteGroup::has(Id site) const { return std::ranges::binary_search(sites, site); }

SiteGroup find_site(const Profile& profile, const std::string& text) { return Lookup(profile, text).site(); }

SiteGroup find_source(const Profile& profile, const std::string& text) {
  return Lookup(profile, text).source();
}

std::string site_argument(const Profile& profile, Id site) {
  const FunctionName& name = profile.names[*profile.sites[site].function];
  const Lookup lookup(profile, name.distinct);
  return lookup.functions().size() == 1 ? name.distinct : lookup.home(profile.sites[site]) + ":" + name.plain;
}

std::vector<Id> samples_on(const Profile& profile, const SiteGroup& target, const std::vector<Id>& samples) {
  std::vector<bool> is_on;
  is_on.reserve(profile.paths.size());
  for (const Path& path : profile.paths) {
    is_on.push_back(std::ranges::any_of(path.sites, [&](Id site) { return target.has(site); }));
  }
  std::vector<Id> result;
  std::ranges::copy_if(samples, std::back_inserter(result),
                       [&](Id sample) { return is_on[profile.path_of_sample[sample]]; });
  return result;
}

}  // namespace stackshot
