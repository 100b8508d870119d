#include "stackshot/analysis/query/evidence.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "stackshot/analysis/profile/tally.hpp"
#include "stackshot/analysis/screen/parts.hpp"

namespace stackshot {
namespace {

/// A shorter run is as quick to read as the line that would stand for it.
constexpr std::size_t kShortestFold = 2;

std::vector<Row> rows_of(const Profile& profile, const Tally<Id>& tally) {
  std::vector<Row> rows;
  for (auto& entry : tally.ranked(profile))
    rows.push_back({entry.key, entry.share, {}, std::move(entry.traces)});
  return rows;
}

/// Library frames stay where the user's code enters or leaves them, and at the leaf. With no own code on
/// the stack, only the insides of template libraries go.
bool is_library_detail(const Profile& profile, const Path& path, std::size_t index, bool has_own_code) {
  const auto site = [&](std::size_t at) -> const Site& { return profile.sites[path.sites[at]]; };
  const auto is_template = [&](std::size_t at) {
    return site(at).function && is_template_library(profile.names[*site(at).function].plain);
  };
  if (site(index).mine || index == 0) return false;
  const bool is_outermost = index + 1 == path.sites.size();
  if (!has_own_code) {
    return !is_outermost && profile.recording.frames[path.frames[index]].inlined && is_template(index) &&
           is_template(index + 1);
  }
  if (is_outermost) return true;
  const bool enters_module =
      site(index).module != site(index + 1).module && !is_startup(profile, site(index));
  return !site(index + 1).mine && !enters_module;
}

}  // namespace

Neighbours find_neighbours(const Profile& profile, const SiteGroup& target) {
  Tally<Id> callers;
  Tally<Id> own_callers;
  Tally<Id> lines;
  Tally<Id> callees;
  std::vector<Id> on;
  std::vector<Id> innermost;
  bool library_between = false;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    const std::vector<Id>& sites = profile.path_of(profile.traces[trace]).sites;
    std::optional<std::size_t> outermost;
    for (std::size_t index = 0; index < sites.size(); ++index) {
      if (!target.has(sites[index])) continue;
      outermost = index;
      lines.add(sites[index], trace);
      if (index > 0) callees.add(sites[index - 1], trace);
      if (index + 1 < sites.size()) callers.add(sites[index + 1], trace);
    }
    if (!outermost) continue;
    on.push_back(trace);
    if (target.has(sites.front())) innermost.push_back(trace);
    const auto caller = sites.begin() + std::ptrdiff_t(*outermost + 1);
    const auto own = std::find_if(caller, sites.end(), [&](Id site) { return profile.sites[site].mine; });
    if (own == sites.end()) continue;
    own_callers.add(*own, trace);
    library_between |= own != caller;
  }
  return {profile.share_of(on),
          profile.share_of(innermost),
          rows_of(profile, callers),
          library_between ? rows_of(profile, own_callers) : std::vector<Row>(),
          target.kind == SiteGroup::Kind::function ? rows_of(profile, lines) : std::vector<Row>(),
          rows_of(profile, callees)};
}

std::vector<Annotation> annotate(const Profile& profile, const SiteGroup& target) {
  const Recording& recording = profile.recording;
  using Line = std::pair<Id, std::uint32_t>;
  Tally<Id> files;
  Tally<Line> lines;
  Tally<Line> leaves;
  std::map<Id, std::uint32_t> definitions;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    const Path& path = profile.path_of(profile.traces[trace]);
    for (std::size_t index = 0; index < path.frames.size(); ++index) {
      const Frame& frame = recording.frames[path.frames[index]];
      if (!frame.file || !target.has(path.sites[index])) continue;
      files.add(*frame.file, trace);
      lines.add({*frame.file, frame.line}, trace);
      if (index == 0) leaves.add({*frame.file, frame.line}, trace);
      const Function& function = recording.functions[frame.function];
      if (target.kind == SiteGroup::Kind::function && function.file == frame.file && function.line != 0) {
        std::uint32_t& first = definitions.try_emplace(*frame.file, function.line).first->second;
        first = std::min(first, function.line);
      }
    }
  }
  std::vector<Annotation> annotations;
  for (const auto& file : files.ranked(profile))
    annotations.push_back({file.key, definitions[file.key], file.share});
  const auto line_at = [&](const Line& line) -> LineShare& {
    return std::ranges::find(annotations, line.first, &Annotation::file)->lines[line.second];
  };
  for (const auto& line : lines.ranked(profile)) line_at(line.key).share = line.share;
  for (const auto& leaf : leaves.ranked(profile)) line_at(leaf.key).self = leaf.share;
  return annotations;
}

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

std::vector<FrameRun> fold_path(const Profile& profile, const Path& path, const SiteGroup& keep) {
  using Kind = FrameRun::Kind;
  const bool has_own_code = library_depth(profile, path) < path.sites.size();
  std::vector<FrameRun> runs;
  std::set<Id> seen;
  for (std::size_t index = 0; index < path.sites.size(); ++index) {
    const Id site = path.sites[index];
    const bool is_repeat = !seen.insert(site).second;
    const bool is_detail =
        (is_repeat || !keep.has(site)) && is_library_detail(profile, path, index, has_own_code);
    const bool in_recursion = !runs.empty() && runs.back().kind == Kind::recursion;
    const Kind kind = is_repeat && (in_recursion || !is_detail) ? Kind::recursion
                      : is_detail                               ? Kind::library
                                                                : Kind::shown;
    if (runs.empty() || runs.back().kind != kind || index == path.joined_at) runs.push_back({kind, index, 0});
    ++runs.back().count;
  }
  for (FrameRun& run : runs) {
    if (run.count < kShortestFold + (run.kind == Kind::recursion ? 1 : 0)) run.kind = Kind::shown;
  }
  return runs;
}

}  // namespace stackshot
