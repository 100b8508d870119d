#include "page_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "stackshot/analysis/profile/idle.hpp"
#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/json.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/formats/exports.hpp"
#include "stackshot/views/formats/graphviz.hpp"
#include "stackshot/views/formats/labels.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

Json texts(const std::vector<std::string>& raw) {
  Json list = Json::array();
  for (const std::string& text : raw) list.push_back(printable(text));
  return list;
}

Json sites_of(const Profile& profile) {
  const Recording& recording = profile.recording;
  Json sites = Json::array();
  for (const Site& site : profile.sites) {
    const std::string name = printable(profile.name_of(site));
    const std::string full_name = site.function ? printable(recording.functions[*site.function].name) : "";
    sites.push_back({{"name", name},
                     {"fullName", full_name.empty() ? name : full_name},
                     {"place", printable(profile.place_of(site))},
                     {"module", printable(recording.modules[site.module].name())},
                     {"file", or_null(site.file)},
                     {"line", site.line},
                     {"mine", site.mine}});
  }
  return sites;
}

Json paths_of(const Profile& profile) {
  Json paths = Json::array();
  for (const Path& path : profile.paths) {
    std::vector<std::size_t> inlined;
    for (std::size_t level = 0; level < path.frames.size(); ++level) {
      if (profile.recording.frames[path.frames[level]].inlined) inlined.push_back(level);
    }
    const Stack& stack = profile.recording.stacks[path.stack];
    paths.push_back({{"sites", path.sites},
                     {"inlined", inlined},
                     {"joinedAt", or_null(path.joined_at)},
                     {"end", to_string(stack.end)},
                     {"reason", printable(stack.reason)}});
  }
  return paths;
}

Json files_of(const Recording& recording) {
  Json files = Json::array();
  for (const SourceFile& file : recording.files) {
    Json lines = Json::object();
    for (const auto& [number, text] : file.lines) {
      lines[std::to_string(number)] = printable(replace_each(text, {{"\t", "    "}}));
    }
    files.push_back({{"path", printable(file.path)}, {"newer", file.newer_than_program}, {"lines", lines}});
  }
  return files;
}

Json threads_of(const Recording& recording, const IdleRule& idle) {
  Json threads = Json::array();
  for (Id id = 0; id < recording.threads.size(); ++id) {
    const Thread& thread = recording.threads[id];
    const Process& process = recording.processes[thread.process];
    threads.push_back({{"name", printable(thread.name)},
                       {"tid", thread.tid},
                       {"label", thread_label(recording, id)},
                       {"rank", or_null(process.rank)},
                       {"window", process.window},
                       {"idlePercent", idle.percent_of_thread[id]}});
  }
  return threads;
}

/// Which threads are idle depends on the page's filters, so it gets all the samples that bear on that.
Json samples_of(const Profile& profile, const IdleRule& idle) {
  const Recording& recording = profile.recording;
  Selection selection = profile.selection;
  selection.idle = true;
  const Profile with_idle = analyze(recording, selection);
  std::vector<int> standing(recording.samples.size());
  for (const Id id : with_idle.counted) standing[id] = 1;
  for (const Id id : with_idle.matched) standing[id] = 2;

  const bool drops_more = selection.state || !selection.ignore.empty();
  selection.state.reset();
  selection.ignore.clear();
  Json samples = Json::array();
  for (const Id id : drops_more ? analyze(recording, selection).counted : with_idle.counted) {
    const Sample& sample = recording.samples[id];
    samples.push_back({id + 1, sample.instant, sample.time, profile.weight_of(id), sample.thread,
                       profile.path_of_sample[id], sample.state, or_null(sample.syscall),
                       or_null(idle.wait_of_sample[id]), standing[id]});
  }
  return samples;
}

std::vector<Id> paths_in(const Profile& profile, const std::vector<Id>& traces) {
  std::vector<Id> paths;
  paths.reserve(traces.size());
  for (const Id trace : traces) paths.push_back(profile.traces[trace].path);
  return paths;
}

Json calls_of(const Profile& profile, const ScreenRow& row) {
  Json calls = Json::array();
  const auto add = [&](const Part& part, bool is_inner) {
    calls.push_back(
        {{"name", printable(part.name)}, {"paths", paths_in(profile, part.traces)}, {"isInner", is_inner}});
  };
  for (const LibraryCall& call : row.calls) {
    add(call.first, false);
    if (call.inner) add(*call.inner, true);
  }
  return calls;
}

/// The site that stands for a row. One that is more than a site gets an entry of its own in `sites`.
Id site_of_row(const Profile& profile, const ScreenRow& row, Json& sites) {
  if (!row.sites.empty() && profile.sites[row.sites.back()].mine) return row.sites.back();
  const Json name = row.sites.empty() ? Json(printable(row.label)) : sites[row.sites.back()]["name"];
  const Json module = row.sites.empty() ? Json("") : sites[row.sites.back()]["module"];
  sites.push_back({{"name", name},
                   {"fullName", name},
                   {"place", module},
                   {"module", module},
                   {"file", nullptr},
                   {"line", 0},
                   {"mine", false},
                   {"paths", paths_in(profile, row.traces)}});
  return static_cast<Id>(sites.size() - 1);
}

Json screen_of(const Profile& profile, Json& sites) {
  const Screen screen = fold_screen(profile);
  Json sections = Json::array();
  const auto add = [&](const std::string& title, const std::vector<ScreenRow>& folded) {
    Json rows = Json::array();
    for (const ScreenRow& row : folded) {
      const std::vector<Id> from(row.sites.begin(), row.sites.end() - (row.sites.empty() ? 0 : 1));
      rows.push_back(
          {{"site", site_of_row(profile, row, sites)}, {"from", from}, {"spent", calls_of(profile, row)}});
    }
    sections.push_back({{"title", title}, {"rows", rows}});
  };
  const SectionTitles titles = section_titles(profile, screen);
  add(titles.own, screen.own);
  add(titles.operators, screen.operators);
  add(titles.libraries, screen.libraries);
  add(titles.kinds, screen.kinds);
  return {{"trunk", screen.trunk}, {"trunkIsOnAll", screen.trunk_is_on_all}, {"sections", sections}};
}

/// The rest of the page is worth having without the graph.
Json graph_of(const Profile& profile) {
  try {
    const auto picture = lay_out(dot_text(profile, call_graph(profile, kReadableNodes), DotCaption::none));
    if (picture) return {{"svg", picture->substr(picture->find("<svg"))}, {"problem", ""}};
    return {
        {"svg", ""},
        {"problem", "Graphviz was not installed where this page was written. Install it, and export again."}};
  } catch (const Error& error) {
    tell(fmt::format("warning: {}", error.what()), "The page has no call graph.");
    return {{"svg", ""}, {"problem", printable(error.what())}};
  }
}

std::vector<std::string> facts_of(const Profile& profile, const Overview& overview) {
  const Window& window = overview.window;
  std::vector<std::string> facts;
  if (!profile.weight_by_rank.empty()) {
    facts.push_back(counted(profile.weight_by_rank.size(), "rank"));
  } else if (overview.processes.size() == 1) {
    facts.push_back(fmt::format("pid {}", profile.recording.processes[overview.processes[0]].pid));
  } else {
    facts.push_back(fmt::format("{} processes", overview.processes.size()));
  }
  facts.push_back(
      fmt::format("{} over {}", counted(profile.instants, "instant"), duration_text(window.duration)));
  facts.push_back(overview.cut == 0 ? "all stacks whole" : counted(overview.cut, "stack") + " cut");
  facts.push_back(fmt::format("paused {} in all", duration_text(window.paused)));
  const auto started = static_cast<std::time_t>(window.started);
  std::tm parts{};
  std::array<char, 64> date{};
  if (started > 0 && ::gmtime_r(&started, &parts) != nullptr) {
    facts.emplace_back(date.data(), std::strftime(date.data(), date.size(), "%F %R UTC", &parts));
  }
  return facts;
}

double last_time(const Recording& recording) {
  double last = 1e-3;
  for (const Window& window : recording.windows) last = std::max(last, window.duration);
  for (const Sample& sample : recording.samples) last = std::max(last, sample.time);
  return last;
}

}  // namespace

std::string page_data(const Profile& profile, const TextStyle& style, const std::string& options) {
  const Recording& recording = profile.recording;
  const Selection& selection = profile.selection;
  const Overview overview = overview_of(profile);
  const IdleRule idle = idle_rule(profile);
  Json sites = sites_of(profile);
  const Json screen = style.unfolded || selection.by != RankBy::site ? Json() : screen_of(profile, sites);
  const Json data = {
      {"facts", facts_of(profile, overview)},
      {"warnings", texts(header_warnings(profile, overview))},
      {"options", printable(options)},
      {"by", std::array{"site", "function", "module", "address"}.at(static_cast<std::size_t>(selection.by))},
      {"relative", selection.relative},
      {"idle", selection.idle},
      {"unfolded", style.unfolded},
      {"serial", overview.is_serial},
      {"rows", or_null(style.top)},
      {"fewInstants", kFewInstants},
      {"duration", last_time(recording)},
      {"sites", sites},
      {"paths", paths_of(profile)},
      {"files", files_of(recording)},
      {"threads", threads_of(recording, idle)},
      {"states",
       {to_string(ThreadState::running), to_string(ThreadState::blocked), to_string(ThreadState::stopped)}},
      {"syscalls", texts(recording.syscalls)},
      {"samples", samples_of(profile, idle)},
      {"screen", screen},
      {"graph", graph_of(profile)}};
  return text_of(data);
}

}  // namespace stackshot
