#include "stackshot/views/formats/json.hpp"

#include <fmt/format.h>

#include <cmath>

#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/profile/ranking.hpp"
#include "stackshot/analysis/query/diff.hpp"
#include "stackshot/analysis/query/evidence.hpp"
#include "stackshot/support/json.hpp"

namespace stackshot {
namespace {

constexpr int kVersion = 1;

/// Drops the digits that only summing put there, so that 64 of 100 is 0.64.
double tidy(double number) { return std::round(number * 1e9) / 1e9; }

Json site_json(const Profile& profile, const Site& site) {
  const Recording& recording = profile.recording;
  const bool is_named = site.function && !recording.functions[*site.function].name.empty();
  return {{"function", is_named ? Json(profile.function_name(*site.function)) : Json()},
          {"file", site.file ? Json(recording.files[*site.file].path) : Json()},
          {"line", site.line != 0 ? Json(site.line) : Json()},
          {"module", recording.modules[site.module].name()}};
}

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

Json described_site(const Profile& profile, Id id) {
  const Site& site = profile.sites[id];
  Json json = site_json(profile, site);
  json["address"] = address_json(profile, site);
  json["mine"] = site.mine;
  json["source"] = profile.source_of(site).empty() ? Json() : Json(profile.source_of(site));
  return json;
}

Json row_json(const Profile& profile, const Row& row) {
  Json json = described_site(profile, row.site);
  add_share(json, row.share);
  if (const auto spread = spread_over_ranks(profile, row.traces)) {
    json["ranks"] = {{"least", tidy(spread->least)},
                     {"median", tidy(spread->median)},
                     {"most", tidy(spread->most)},
                     {"least_rank", spread->least_rank},
                     {"most_rank", spread->most_rank}};
  }
  return json;
}

Json overview_json(const Profile& profile) {
  const Recording& recording = profile.recording;
  const Overview overview = overview_of(profile);
  Json json = {{"version", kVersion},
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
               {"notes", recording.notes},
               {"processes", Json::array()}};
  for (const Id id : overview.processes) {
    const Process& process = recording.processes[id];
    json["processes"].push_back({{"pid", process.pid},
                                 {"command", process.command},
                                 {"host", process.host},
                                 {"rank", or_null(process.rank)}});
  }
  if (!profile.selection.focus.empty()) add_share(json["focus"], profile.focus);
  return json;
}

Json frame_json(const Profile& profile, const Frame& frame) {
  Json json = site_json(
      profile, {frame.function, profile.recording.functions[frame.function].module, frame.file, frame.line});
  json["address"] = hex(frame.address);
  json["inlined"] = frame.inlined;
  return json;
}

/// All but the frames.
Json sample_json(const Profile& profile, Id id) {
  const Recording& recording = profile.recording;
  const Sample& sample = recording.samples[id];
  const Stack& stack = recording.stacks[sample.stack];
  Json json = {{"id", id + 1},
               {"instant", sample.instant},
               {"time", sample.time},
               {"weight", sample.weight},
               {"pid", recording.process_of(sample).pid},
               {"tid", recording.threads[sample.thread].tid},
               {"thread", recording.threads[sample.thread].name},
               {"rank", or_null(recording.process_of(sample).rank)},
               {"state", to_string(sample.state)},
               {"syscall", sample.syscall ? Json(recording.syscalls[*sample.syscall]) : Json()},
               {"end", to_string(stack.end)}};
  if (stack.end != StackEnd::complete) json["reason"] = stack.reason;
  if (const auto joined_at = profile.paths[profile.path_of_sample[id]].joined_at)
    json["joined_at"] = *joined_at;
  return json;
}

}  // namespace

std::string report_json(const Profile& profile, std::optional<std::size_t> top) {
  Json json = overview_json(profile);
  Json& sites = json["sites"] = Json::array();
  for (const Row& row : rank_sites(profile)) {
    if (sites.size() == top) break;
    sites.push_back(row_json(profile, row));
    sites.back()["self"] = row.self.hits;
  }
  return text_of(json) + "\n";
}

std::string callers_json(const Profile& profile, const SiteGroup& target) {
  const Neighbours neighbours = find_neighbours(profile, target);
  Json json = {{"version", kVersion}, {"samples", profile.counted.size()}, {"site", target.label}};
  add_share(json, neighbours.share);
  json["self"] = neighbours.self.hits;
  for (const auto& [key, rows] : {std::pair("callers", &neighbours.callers),
                                  {"own_callers", &neighbours.own_callers},
                                  {"lines", &neighbours.lines},
                                  {"callees", &neighbours.callees}}) {
    Json& list = json[key] = Json::array();
    for (const Row& row : *rows) list.push_back(row_json(profile, row));
  }
  return text_of(json) + "\n";
}

std::string annotation_json(const Profile& profile, const SiteGroup& target) {
  Json json = {{"version", kVersion}, {"samples", profile.counted.size()}, {"lines", Json::array()}};
  for (const Annotation& annotation : annotate(profile, target)) {
    const SourceFile& file = profile.recording.files[annotation.file];
    for (const auto& [number, shares] : annotation.lines) {
      Json line = {{"file", file.path},
                   {"line", number},
                   {"source", file.lines.contains(number) ? Json(file.lines.at(number)) : Json()},
                   {"self", shares.self.hits}};
      add_share(line, shares.share);
      json["lines"].push_back(std::move(line));
    }
  }
  return text_of(json) + "\n";
}

std::string diff_json(const Profile& base, const Profile& changed, std::optional<std::size_t> top) {
  const Window before = overview_of(base).window;
  const Window after = overview_of(changed).window;
  const auto seconds = [&](double value) {
    return before.whole_run && after.whole_run ? Json(tidy(value)) : Json();
  };
  const auto line = [](const Profile& profile, std::optional<Id> site) {
    return site && profile.sites[*site].line != 0 ? Json(profile.sites[*site].line) : Json();
  };
  Json json = {{"version", kVersion},
               {"base_samples", base.counted.size()},
               {"new_samples", changed.counted.size()},
               {"base_seconds", seconds(before.duration)},
               {"new_seconds", seconds(after.duration)},
               {"sites", Json::array()}};
  for (const Change& change : compare(base, changed)) {
    if (json["sites"].size() == top) break;
    Json site =
        change.new_site ? described_site(changed, *change.new_site) : described_site(base, *change.base_site);
    site.update({{"base", tidy(change.before.value)},
                 {"new", tidy(change.after.value)},
                 {"significant", change.significant},
                 {"base_line", line(base, change.base_site)},
                 {"new_line", line(changed, change.new_site)},
                 {"base_seconds", seconds(change.before.seconds)},
                 {"new_seconds", seconds(change.after.seconds)}});
    json["sites"].push_back(std::move(site));
  }
  return text_of(json) + "\n";
}

// Spliced from each frame's text, since a tree of a million frames would take gigabytes.
std::string samples_json(const Profile& profile, const std::vector<Id>& samples) {
  std::vector<std::string> frames(profile.recording.frames.size());
  std::string text = fmt::format(R"({{"version":{},"samples":[)", kVersion);
  for (const Id id : samples) {
    if (text.back() != '[') text += ',';
    text += text_of(sample_json(profile, id));
    text.back() = ',';
    text += R"("frames":[)";
    for (const Id frame : profile.paths[profile.path_of_sample[id]].frames) {
      if (frames[frame].empty())
        frames[frame] = text_of(frame_json(profile, profile.recording.frames[frame]));
      if (text.back() != '[') text += ',';
      text += frames[frame];
    }
    text += "]}";
  }
  return text + "]}\n";
}

}  // namespace stackshot
