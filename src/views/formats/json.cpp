#include "stackshot/views/formats/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/profile/ranking.hpp"

#include "json_parts.hpp"
#include "stackshot/analysis/query/annotation.hpp"
#include "stackshot/analysis/query/memory.hpp"
#include "stackshot/analysis/query/neighbours.hpp"
#include "stackshot/analysis/query/owners.hpp"
#include "stackshot/analysis/query/values.hpp"
#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {
namespace {

/// The address that tells the site from others of its function, or its function from others without a name.
Json address_json(const Profile& profile, const Site& site) {
  if (site.address) return hex(*site.address);
  if (!site.function || !profile.recording.functions[*site.function].name.empty()) return {};
  return hex(profile.recording.functions[*site.function].address);
}

void add_share(Json& json, const Share& share) {
  json["hits"] = share.hits;
  json["share"] = tidy(share.value);
  json["low"] = tidy(share.low);
  json["high"] = tidy(share.high);
}

Json row_json(const Profile& profile, const Row& row, double wall) {
  Json json = described_site(profile, row.site);
  add_share(json, row.share);
  json["wall"] = tidy(wall);
  json["reverse"] = profile.is_stan_line(profile.sites[row.site])
                        ? Json(tidy(reverse_share(profile, {row.site}, row.traces).value))
                        : Json();
  if (const auto spread = spread_over_ranks(profile, row.traces)) {
    json["ranks"] = {
        {"least", tidy(spread->least)},     {"median", tidy(spread->median)}, {"most", tidy(spread->most)},
        {"least_rank", spread->least_rank}, {"most_rank", spread->most_rank}, {"p5", tidy(spread->low)},
        {"p95", tidy(spread->high)},        {"outliers", spread->outliers},   {"uneven", spread->is_uneven}};
  }
  return json;
}

/// Both weighings' rows, in the order of the first. A thread that is idle by the one may hold the job up by
/// the other. Only a report's rows have `growth`, and `self` with it.
void add_rows(JsonWriter& out, const Profile& profile, std::vector<Row> rows, const std::vector<Row>& by_wall,
              const MemoryGrowth* growth = nullptr, std::optional<std::size_t> top = std::nullopt) {
  std::vector<double> walls(profile.sites.size());
  for (const Row& row : by_wall) walls[row.site] = row.share.value;
  add_missing_rows(rows, profile, by_wall);
  for (std::size_t index = 0; index < std::min(rows.size(), top.value_or(rows.size())); ++index) {
    Json site = row_json(profile, rows[index], walls[rows[index].site]);
    if (growth != nullptr) {
      site["self"] = rows[index].self.hits;
      site["memory_growth"] = or_null(growth->of(rows[index].site));
    }
    out.add(site);
  }
}

void add_owners(JsonWriter& out, const Profile& profile, const Profile& wall,
                std::optional<std::size_t> top) {
  const Recording& recording = profile.recording;
  std::map<std::pair<Id, std::optional<Id>>, double> walls;
  std::vector<OwnerRow> rows = rank_owners(profile, *profile.selection.owner);
  std::set<std::pair<Id, std::optional<Id>>> known;
  for (const OwnerRow& row : rows) known.emplace(row.process, row.thread);
  for (const OwnerRow& row : rank_owners(wall, *profile.selection.owner)) {
    walls[{row.process, row.thread}] = row.share.value;
    if (!known.contains({row.process, row.thread}))
      rows.push_back({row.process, row.thread, profile.share_of(0, 0)});
  }
  rows.resize(std::min(rows.size(), top.value_or(rows.size())));
  for (const OwnerRow& row : rows) {
    const Process& process = recording.processes[row.process];
    Json json = process_json(process);
    json["command_line"] = joined(process.arguments, " ");
    if (row.thread)
      json.update(
          {{"tid", recording.threads[*row.thread].tid}, {"thread", recording.threads[*row.thread].name}});
    add_share(json, row.share);
    json["wall"] = tidy(walls[{row.process, row.thread}]);
    out.add(json);
  }
}

Json overview_json(const Profile& profile, const Profile& wall) {
  const Recording& recording = profile.recording;
  const Overview overview = overview_of(profile);
  Json json = {
      {"version", kJsonVersion},
      {"instants", profile.instants},
      {"samples", profile.counted.size()},
      {"matched", profile.matched.size()},
      {"cut", overview.cut},
      {"inferred", overview.inferred},
      {"joined", overview.joined},
      {"threads", overview.threads},
      {"idle_threads", overview.idle_threads},
      {"duration", tidy(overview.window.duration)},
      {"paused", tidy(overview.window.paused)},
      {"missed", overview.window.missed},
      {"late", overview.window.late},
      {"slowed", overview.window.slowed},
      {"short_transfers", overview.window.short_transfers},
      {"disturbed", overview.window.disturbed},
      {"unseen", tidy(overview.window.unseen)},
      {"throttled", tidy(overview.window.throttled)},
      {"working", tidy(wall.wall->working)},
      {"waiting", tidy(wall.wall->waiting)},
      {"exit", overview.commands.empty()
                   ? Json()
                   : exit_json(recording.processes[overview.bad_ends.empty() ? overview.commands.back()
                                                                             : overview.bad_ends.front()])},
      {"notes", recording.notes},
      {"processes", Json::array()}};
  for (const Id id : overview.processes) json["processes"].push_back(process_json(recording.processes[id]));
  if (std::ranges::any_of(recording.threads, [](const Thread& thread) { return thread.usage.has_value(); })) {
    const Usage& usage = overview.usage;
    json["usage"] = {{"user", tidy(usage.user)},
                     {"kernel", tidy(usage.kernel)},
                     {"queued", tidy(usage.queued)},
                     {"page_faults", usage.page_faults}};
  }
  if (!profile.selection.focus.empty()) {
    add_share(json["focus"], profile.focus);
    json["focus"]["wall"] = tidy(wall.focus.value);
  }
  return json;
}

Json findings_json(const Profile& shown) {
  Json findings = Json::array();
  for (const Finding& finding : findings_of(shown, overview_of(shown))) {
    Json site = finding.site ? described_site(shown, *finding.site) : Json();
    // A cost with no line is that of a whole function, and not of one call in it.
    if (finding.kind == FindingKind::cost && finding.site)
      site["address"] = address_json(shown, {.function = shown.sites[*finding.site].function});
    const auto number = [&](double Share::*part) {
      return finding.share ? Json(tidy((*finding.share).*part)) : Json();
    };
    findings.push_back(
        {{"kind", to_string(finding.kind)},
         {"text", finding.text},
         {"share", number(&Share::value)},
         {"low", number(&Share::low)},
         {"high", number(&Share::high)},
         {"site", site},
         {"repeated_at", finding.repeated_at ? described_site(shown, *finding.repeated_at) : Json()}});
  }
  return findings;
}

}  // namespace

Json described_site(const Profile& profile, Id id) {
  const Site& site = profile.sites[id];
  Json json = site_json(profile, site);
  json["address"] = address_json(profile, site);
  json["mine"] = site.mine;
  json["source"] = profile.source_of(site).empty() ? Json() : Json(profile.source_of(site));
  return json;
}

std::string report_json(const Profile& profile, std::optional<std::size_t> top, const Spill& spill) {
  const Profile wall = by_wall_clock(profile);
  Json keys = overview_json(profile, wall);
  keys["findings"] = findings_json(shows_wall_clock(profile.selection) ? wall : profile);
  JsonWriter out(keys, spill);
  out.open_list("sites");
  if (profile.selection.owner) {
    add_owners(out, profile, wall, top);
  } else {
    const MemoryGrowth growth = memory_growth(profile);
    add_rows(out, profile, rank_sites(profile), rank_sites(wall), &growth, top);
  }
  return out.finish();
}

std::string callers_json(const Profile& profile, const SiteGroup& target, const Spill& spill) {
  const Profile wall = by_wall_clock(profile);
  const Neighbours neighbours = find_neighbours(profile, target);
  const Neighbours by_wall = find_neighbours(wall, target);
  Json json = {{"version", kJsonVersion}, {"samples", profile.counted.size()}, {"site", target.label}};
  add_share(json, neighbours.share);
  json["wall"] = tidy(by_wall.share.value);
  json["self"] = neighbours.self.hits;
  for (const auto& [name, values] : common_values(neighbours.share.hits > 0 ? profile : wall, target)) {
    for (const auto& [argument, samples] : values)
      json["values"].push_back({{"name", name}, {"value", or_null(argument->value)}, {"hits", samples}});
  }
  JsonWriter out(json, spill);
  for (const auto& [key, rows] : {std::pair("callers", &Neighbours::callers),
                                  {"own_callers", &Neighbours::own_callers},
                                  {"lines", &Neighbours::lines},
                                  {"callees", &Neighbours::callees}}) {
    if (rows != &Neighbours::callers) out.close("]");
    out.open_list(key);
    add_rows(out, profile, neighbours.*rows, by_wall.*rows);
  }
  return out.finish();
}

std::string annotation_json(const Profile& profile, const SiteGroup& target, const Spill& spill) {
  std::vector<Annotation> annotations = annotate(profile, target);
  std::map<std::pair<Id, std::uint32_t>, double> walls;
  for (const Annotation& by_wall : annotate(by_wall_clock(profile), target)) {
    auto same = std::ranges::find(annotations, by_wall.file, &Annotation::file);
    if (same == annotations.end()) same = annotations.insert(same, {by_wall.file});
    for (const auto& [number, shares] : by_wall.lines) {
      walls[{by_wall.file, number}] = shares.share.value;
      same->lines.try_emplace(number, LineShare{profile.share_of(0, 0)});
    }
  }
  JsonWriter out({{"version", kJsonVersion}, {"samples", profile.counted.size()}}, spill);
  out.open_list("lines");
  for (const Annotation& annotation : annotations) {
    const SourceFile& file = profile.recording.files[annotation.file];
    const bool is_model = profile.is_stan_line({.file = annotation.file});
    for (const auto& [number, shares] : annotation.lines) {
      Json line = {{"file", file.path},
                   {"line", number},
                   {"source", file.lines.contains(number) ? Json(file.lines.at(number)) : Json()},
                   {"self", shares.self.hits}};
      add_share(line, shares.share);
      line["wall"] = tidy(walls[{annotation.file, number}]);
      line["reverse"] = is_model || shares.reverse.hits > 0 ? Json(tidy(shares.reverse.value)) : Json();
      out.add(line);
    }
  }
  return out.finish();
}

}  // namespace stackshot
