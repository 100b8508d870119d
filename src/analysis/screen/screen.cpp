#include "stackshot/analysis/screen/screen.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <span>
#include <utility>

#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/profile/tally.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/mpi.hpp"

namespace stackshot {
namespace {

/// The places that a row's `from` may name on one trace, innermost first.
std::vector<Id> callers_on(const Places& places, Id place, Id trace) {
  const std::vector<Id>& stack = places.stacks()[trace].places;
  std::vector<Id> callers;
  const PlaceClass kind = places.classes()[place];
  // A line of the user's that is inside a library's place may be outside it too, where the stack does not
  // list it.
  const auto is_own = [&](Id other) { return places.classes()[other] == PlaceClass::own; };
  if (kind != PlaceClass::own && std::any_of(stack.begin(), std::ranges::find(stack, place), is_own))
    return callers;
  for (auto caller = std::ranges::find(stack, place) + 1; caller != stack.end(); ++caller) {
    const PlaceClass other = places.classes()[*caller];
    if (other == PlaceClass::own || other == kind) callers.push_back(*caller);
    if (other == PlaceClass::own && kind != PlaceClass::own) break;
  }
  return callers;
}

/// The nearest callers but for those that are `passed`.
std::vector<Caller> forks_of(const Profile& profile, const Places& places, const ScreenRow& row,
                             const std::vector<Id>& passed) {
  const std::set<Id> skipped(passed.begin(), passed.end());
  Tally<Id> nearest;
  for (const Id trace : row.traces) {
    const std::vector<Id> callers = callers_on(places, *row.site, trace);
    const auto caller = std::ranges::find_if(callers, [&](Id id) { return !skipped.contains(id); });
    if (caller != callers.end()) nearest.add(*caller, trace);
  }
  std::vector<Caller> forks;
  for (const auto& caller : nearest.ranked(profile)) {
    if (caller.share.seconds >= kNearlyAll * row.share.seconds || !is_seen_enough(profile, caller.share))
      break;
    forks.push_back({caller.key, caller.share});
  }
  return forks;
}

std::vector<ScreenRow> rows_for(const Profile& profile, const Places& places, const ChosenRows& table,
                                const std::vector<ChosenRow>& chosen, std::size_t most) {
  std::vector<Id> ids;
  ids.reserve(chosen.size());
  for (const ChosenRow& row : chosen) ids.push_back(row.place);
  std::vector<std::vector<Id>> traces = places.traces_on(ids);
  std::vector<ScreenRow> rows;
  for (const ChosenRow& choice : chosen) {
    ScreenRow row{.site = choice.place,
                  .label = places.name_of(choice.place, choice.stacks),
                  .is_line = places.is_line(choice.place),
                  .traces = std::move(traces[rows.size()]),
                  .rest = {"", profile.share_of(choice.stacks), choice.stacks}};
    row.share = profile.share_of(row.traces);
    if (rows.size() >= most) {
      rows.push_back(std::move(row));
      continue;
    }
    row.callers = usual_callers(places, choice.place, row.traces);
    row.forks = forks_of(profile, places, row, {});
    if (row.forks.size() < 2 && profile.sites[choice.place].mine)
      row.outer_forks = forks_of(profile, places, row, row.callers);
    if (!rows.empty() || &chosen == &table.callers)
      std::erase_if(row.callers, [&](Id caller) { return table.is_everywhere[caller]; });
    row.calls = library_calls(profile, places, choice.place, choice.stacks);
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

bool is_seen_enough(const Profile& profile, const Share& share) {
  return profile.matched.size() < kFewInstants ||
         (share.hits >= 2 && part_of_matched(profile, share) >= kLeastRow);
}

double part_of_matched(const Profile& profile, const Share& share) {
  return share.seconds / profile.focus.seconds + 1e-9;
}

std::size_t library_depth(const Profile& profile, const Path& path) {
  const auto own = std::ranges::find_if(path.sites, [&](Id site) { return profile.sites[site].mine; });
  return static_cast<std::size_t>(own - path.sites.begin());
}

std::optional<std::size_t> mpi_entry(const Profile& profile, const Path& path) {
  for (std::size_t index = library_depth(profile, path); index-- > 0;) {
    const Frame& frame = profile.recording.frames[path.frames[index]];
    if (is_mpi_call(profile.names[frame.function].plain, profile.recording.module_of(frame).is_program))
      return index;
  }
  return std::nullopt;
}

bool is_startup(const Profile& profile, const Site& site) {
  const Recording& recording = profile.recording;
  if (site.mine || !site.function || is_script(site.language)) return false;
  return recording.functions[*site.function].name.empty()
             ? is_runtime_module(recording.modules[site.module])
             : is_startup_function(profile.names[*site.function].plain);
}

bool is_named(const Profile& profile, const Site& site) {
  return !profile.recording.functions[*site.function].name.empty();
}

ScreenRow labelled_row(std::string label, const Share& share, const std::vector<Id>& traces) {
  return {.label = std::move(label), .share = share, .traces = traces, .rest = {"", share, traces}};
}

std::vector<Id> usual_callers(const Places& places, Id place, const std::vector<Id>& traces) {
  std::vector<double> weights(places.classes().size());
  double all = 0;
  for (const Id trace : traces) {
    all += places.stacks()[trace].weight;
    for (const Id caller : callers_on(places, place, trace)) weights[caller] += places.stacks()[trace].weight;
  }
  std::vector<Id> most;
  for (const Id trace : traces) {
    std::vector<Id> callers = callers_on(places, place, trace);
    std::erase_if(callers, [&](Id caller) { return weights[caller] * (1 + 1e-9) < kNearlyAll * all; });
    if (callers.size() > most.size()) most = std::move(callers);
  }
  std::ranges::reverse(most);
  return most;
}

Screen fold_screen(const Profile& profile) {
  return fold_screen_for(profile, std::numeric_limits<std::size_t>::max());
}

Screen fold_screen_for(const Profile& profile, std::size_t most) {
  Screen screen{.overview = overview_of(profile), .waits = wait_rows(profile), .idle = idle_rows(profile)};
  const Places places(profile);
  const ChosenRows table = choose_rows(places.stacks(), places.classes(), kLeastRow);
  const Speedups speedups(profile, screen.overview);
  screen.findings = choose_findings(profile, screen.overview, places, table, speedups);
  if (profile.traces.empty()) return screen;
  screen.own = rows_for(profile, places, table, table.own, most);
  screen.libraries = rows_for(profile, places, table, table.libraries, most);
  screen.callers = rows_for(profile, places, table, table.callers, most);
  screen.libraries_first = table.libraries_first;
  places.stan().add_rows(screen);
  screen.kinds = cost_kinds(profile);
  for (std::vector<ScreenRow>* rows :
       {&screen.blocks, &screen.own, &screen.libraries, &screen.callers, &screen.operators, &screen.kinds}) {
    for (ScreenRow& row : std::span(*rows).first(std::min(most, rows->size())))
      describe_row(profile, speedups, row);
  }
  return screen;
}

}  // namespace stackshot
