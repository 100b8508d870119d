#include "stackshot/views/formats/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "stackshot/analysis/profile/holders.hpp"
#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/profile/ranking.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/analysis/query/annotation.hpp"
#include "stackshot/analysis/query/diff.hpp"
#include "stackshot/analysis/query/neighbours.hpp"
#include "stackshot/analysis/query/values.hpp"
#include "stackshot/support/json.hpp"

namespace stackshot {
namespace {

constexpr int kVersion = 1;

/// Drops the digits that only summing put there, so that 64 of 100 is 0.64.
double tidy(double number) { return std::round(number * 1e9) / 1e9; }

/// One object, whose lists are written an entry at a time.
class JsonWriter {
 public:
  JsonWriter(const Json& keys, const Spill& spill) : spill_(spill) { open_object(keys); }

  /// `keys` must not be empty, and a list must follow.
  void open_object(const Json& keys) {
    add_text(text_of(keys));
    text_.pop_back();
  }
  void open_list(std::string_view key) {
    text_ += fmt::format(R"(,"{}":[)", key);
    is_first_ = true;
  }
  void add(const Json& entry) { add_text(text_of(entry)); }
  void add_text(std::string_view entry) {
    spill_if_long(text_, spill_);
    if (!std::exchange(is_first_, false)) text_ += ',';
    text_ += entry;
  }
  void close(std::string_view brackets) {
    text_ += brackets;
    is_first_ = false;
  }
  std::string finish() { return text_ + "]}\n"; }

 private:
  const Spill& spill_;
  std::string text_;
  bool is_first_ = true;
};

Json language_json(const Profile& profile, const Site& site) {
  const Language language =
      site.function ? profile.recording.functions[*site.function].language : Language::native;
  if (language != Language::native) return to_string(language);
  return profile.is_stan_line(site) ? Json(to_string(Language::stan)) : Json();
}

Json exit_json(const Process& process) {
  if (process.exit && process.exit->signal) return {{"signal", *process.exit->signal}};
  return process.exit && process.exit->status ? Json{{"status", *process.exit->status}} : Json();
}

Json process_json(const Process& process) {
  return {{"pid", process.pid},
          {"command", process.command},
          {"host", process.host},
          {"rank", or_null(process.rank)},
          {"exit", exit_json(process)},
          {"core", process.exit && !process.exit->core.empty() ? Json(process.exit->core) : Json()}};
}

Json site_json(const Profile& profile, const Site& site) {
  const Recording& recording = profile.recording;
  const bool is_named = site.function && !recording.functions[*site.function].name.empty();
  return {{"function", is_named ? Json(profile.function_name(*site.function)) : Json()},
          {"file", site.file ? Json(recording.files[*site.file].path) : Json()},
          {"line", site.line != 0 ? Json(site.line) : Json()},
          {"module", recording.modules[site.module].name()},
          {"language", language_json(profile, site)}};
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
  json["reverse"] = profile.is_stan_line(profile.sites[row.site])
                        ? Json(tidy(reverse_share(profile, {row.site}, row.traces).value))
                        : Json();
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
               {"disturbed", overview.window.disturbed},
               {"unseen", tidy(overview.window.unseen)},
               {"throttled", tidy(overview.window.throttled)},
               {"notes", recording.notes},
               {"processes", Json::array()}};
  for (const Id id : overview.processes) json["processes"].push_back(process_json(recording.processes[id]));
  if (!profile.selection.focus.empty()) add_share(json["focus"], profile.focus);
  return json;
}

Json frame_json(const Profile& profile, const Frame& frame) {
  Json json = site_json(
      profile, {frame.function, profile.recording.functions[frame.function].module, frame.file, frame.line});
  json["address"] = hex(frame.address);
  json["inlined"] = frame.inlined;
  if (frame.role == FrameRole::reverse) json["reverse_pass"] = true;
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
               {"object", sample.object ? Json(recording.objects[*sample.object].name) : Json()},
               {"bytes", sample.object ? or_null(recording.objects[*sample.object].bytes) : Json()},
               {"waits_for", or_null(sample.waits_for)},
               {"page_fault", sample.in_page_fault},
               {"end", to_string(stack.end)}};
  if (stack.end != StackEnd::complete) json["reason"] = stack.reason;
  if (const auto joined_at = profile.paths[profile.path_of_sample[id]].joined_at)
    json["joined_at"] = *joined_at;
  return json;
}

Json arguments_json(const std::vector<const Argument*>& arguments) {
  Json list = Json::array();
  for (const Argument* argument : arguments) {
    list.push_back({{"name", argument->name}, {"value", or_null(argument->value)}});
    if (argument->read_later) list.back()["read_later"] = true;
  }
  return list;
}

std::string samples_after(const Json& keys, const Profile& profile, const std::vector<Id>& samples,
                          const Spill& spill) {
  constexpr std::size_t kLongestKept = 2000;
  const Recording& recording = profile.recording;
  std::vector<std::string> texts(recording.frames.size());  // Most frames are on many stacks.
  JsonWriter out(keys, spill);
  out.open_list("samples");
  for (const Id id : samples) {
    out.open_object(sample_json(profile, id));
    out.open_list("frames");
    const std::vector<Id>& frames = profile.paths[profile.path_of_sample[id]].frames;
    const auto arguments = arguments_by_frame(profile, id);
    for (std::size_t index = 0; index < frames.size(); ++index) {
      const Frame& frame = recording.frames[frames[index]];
      if (!arguments.empty() && (!arguments[index].empty() || profile.own_frames[frames[index]])) {
        Json json = frame_json(profile, frame);
        json["arguments"] = arguments_json(arguments[index]);
        out.add(json);
        continue;
      }
      std::string& text = texts[frames[index]];
      if (text.empty()) text = text_of(frame_json(profile, frame));
      out.add_text(text);
      if (text.size() > kLongestKept) std::string().swap(text);
    }
    out.close("]}");
  }
  return out.finish();
}

}  // namespace

std::string report_json(const Profile& profile, std::optional<std::size_t> top, const Spill& spill) {
  JsonWriter out(overview_json(profile), spill);
  out.open_list("sites");
  std::size_t count = 0;
  for (const Row& row : rank_sites(profile)) {
    if (count++ == top) break;
    Json site = row_json(profile, row);
    site["self"] = row.self.hits;
    out.add(site);
  }
  return out.finish();
}

std::string callers_json(const Profile& profile, const SiteGroup& target, const Spill&) {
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

std::string annotation_json(const Profile& profile, const SiteGroup& target, const Spill&) {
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

std::string diff_json(const Profile& base, const Profile& changed, std::optional<std::size_t> top,
                      const Spill&) {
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

std::string samples_json(const Profile& profile, const std::vector<Id>& samples, const Spill& spill) {
  return samples_after({{"version", kVersion}}, profile, samples, spill);
}

std::string dump_json(const Profile& profile, const Spill& spill) {
  const Recording& recording = profile.recording;
  Json json = {{"version", kVersion},
               {"deadlocks", Json::array()},
               {"processes", Json::array()},
               {"notes", recording.notes}};
  for (const std::vector<Id>& cycle : find_deadlocks(recording)) {
    Json& tids = json["deadlocks"].emplace_back();
    for (const Id sample : cycle) tids.push_back(recording.threads[recording.samples[sample].thread].tid);
  }
  for (const Process& process : recording.processes) json["processes"].push_back(process_json(process));
  std::vector<Id> samples = profile.listed;
  std::stable_partition(samples.begin(), samples.end(),
                        [&](Id id) { return got_fatal_signal(recording, recording.samples[id].thread); });
  return samples_after(json, profile, samples, spill);
}

}  // namespace stackshot
