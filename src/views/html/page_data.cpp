#include "page_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <ctime>

#include "screens.hpp"
#include "stackshot/analysis/profile/holders.hpp"
#include "stackshot/analysis/profile/idle.hpp"
#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/analysis/query/frame_runs.hpp"
#include "stackshot/analysis/query/typical.hpp"
#include "stackshot/analysis/query/values.hpp"
#include "stackshot/analysis/screen/parts.hpp"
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

/// A mark is negative.
Json steps_json(const std::vector<Id>& steps) {
  Json list = Json::array();
  for (const Id step : steps)
    list.push_back(is_mark(step) ? -1 - std::int64_t{kMissingFrames - step} : std::int64_t{step});
  return list;
}

Json paths_of(const Profile& profile, const PageTables& tables) {
  std::vector<bool> is_used(profile.paths.size());
  for (const Id sample : tables.samples()) is_used[profile.path_of_sample[sample]] = true;
  const RecursionFolder fold(profile);
  Json paths = Json::array();
  for (Id id = 0; id < profile.paths.size(); ++id) {
    Json& written = paths.emplace_back();
    if (!is_used[id]) continue;
    const Path& path = profile.paths[id];
    Json runs = Json::array();
    for (const FrameRun& run : fold_path(profile, path, {})) {
      if (run.kind == FrameRun::Kind::shown) continue;
      runs.push_back({run.first, run.count,
                      run.kind == FrameRun::Kind::library ? "library frame" : "more recursive frame"});
    }
    const std::vector<Id> steps = all_steps(profile, path);
    const std::vector<Id> folded = fold(steps);
    const std::optional<Id> wait = telling_site(profile, path);
    const Stack& stack = profile.recording.stacks[path.stack];
    written = {{"steps", steps_json(steps)},
               {"folded", folded.size() < steps.size() ? steps_json(folded) : Json()},
               {"runs", runs},
               {"joinedAt", or_null(path.joined_at)},
               {"waitsAt", wait ? Json(tables.line(*wait)) : Json()},
               {"end", to_string(stack.end)},
               {"reason", printable(stack.reason)}};
  }
  return paths;
}

std::vector<std::string_view> frame_notes(const Recording& recording) {
  std::vector<std::string_view> notes;
  notes.reserve(recording.frames.size());
  for (const Frame& frame : recording.frames) {
    const Language language = recording.functions[frame.function].language;
    notes.push_back(frame.role == FrameRole::reverse ? "reverse pass"
                    : is_script(language)            ? to_string(language)
                    : frame.inlined                  ? "inlined"
                                                     : "");
  }
  return notes;
}

Json files_of(const Recording& recording) {
  Json files = Json::array();
  for (const SourceFile& file : recording.files) {
    Json lines = Json::object();
    for (const auto& [number, text] : file.lines) {
      // Adding by key would search the earlier ones each time.
      lines.get_ref<Json::object_t&>().emplace_back(std::to_string(number),
                                                    printable(replace_each(text, {{"\t", "    "}})));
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
                       {"isMain", is_main_thread(recording, id)},
                       {"rank", or_null(process.rank)},
                       {"window", process.window},
                       {"idlePercent", idle.percent_of_thread[id]}});
  }
  return threads;
}

/// Which threads are idle depends on the page's filters, so it gets all the samples that bear on that.
std::vector<Id> samples_in_scope(const Profile& profile) {
  Profile widest = profile;
  std::ranges::fill(widest.verdicts, Verdict::matched);
  Selection selection = profile.selection;
  selection.idle = true;
  selection.state.reset();
  return reselect(std::move(widest), selection).counted;
}

/// By level, for a sample's path.
Json arguments_of(const Profile& profile, Id sample) {
  Json levels = Json::object();
  for (std::size_t level = 0; const auto& arguments : arguments_by_frame(profile, sample)) {
    if (!arguments.empty())
      levels.get_ref<Json::object_t&>().emplace_back(std::to_string(level),
                                                     printable(arguments_text(arguments)));
    ++level;
  }
  return levels;
}

/// `with_idle` counts all that the export's options leave.
void write_samples(const Profile& shown, const Profile& with_idle, const IdleRule& idle, PageTables& tables,
                   Json& data) {
  const Recording& recording = shown.recording;
  std::vector<int> standing(recording.samples.size());
  for (const Id id : with_idle.counted) standing[id] = 1;
  for (const Id id : with_idle.matched) standing[id] = 2;
  std::vector<Id> order(recording.samples.size());
  for (Id place = 0; const Id id : typical_first(with_idle, with_idle.counted)) order[id] = place++;
  const std::vector<std::optional<Id>> holders = find_holders(recording);

  std::vector<Json> arguments;
  Interner<std::pair<Id, Id>> known_arguments;
  Json samples = Json::array();
  for (const Id id : tables.samples()) {
    const Sample& sample = recording.samples[id];
    const Id path = shown.path_of_sample[id];
    const WallPart wall = shown.wall ? shown.wall->parts[id] : WallPart();
    const auto make_arguments = [&] { return arguments_of(shown, id); };
    samples.push_back(
        {id + 1, sample.instant, sample.time, shown.thread_time_of(id), wall.seconds, wall.waiting_caused,
         wall.working, int(wall.waits), sample.thread, path, sample.state,
         tables.text(sample.syscall ? recording.syscalls[*sample.syscall] : ""),
         tables.text(state_text(shown, id)), holders[id] ? Json(*holders[id] + 1) : Json(),
         sample.arguments ? Json(known_arguments.intern(arguments, {path, *sample.arguments}, make_arguments))
                          : Json(),
         order[id], or_null(idle.wait_of_sample[id]), standing[id]});
  }
  data["samples"] = std::move(samples);
  data["arguments"] = arguments;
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

double last_time(const Recording& recording) {
  double last = 1e-3;
  for (const Window& window : recording.windows) last = std::max(last, window.duration);
  for (const Sample& sample : recording.samples) last = std::max(last, sample.time);
  return last;
}

}  // namespace

std::vector<std::string> page_facts(const Profile& profile, const Overview& overview) {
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

std::string page_data(const Profile& profile, const WholeJob& job, const TextStyle& style,
                      const std::string& options) {
  const Recording& recording = profile.recording;
  const Selection& selection = profile.selection;
  Selection by_line = selection;
  by_line.by = RankBy::site;
  by_line.owner.reset();
  const Profile lines =
      selection.by == RankBy::site ? reselect(profile, by_line) : analyze(recording, by_line);
  const Profile shown = as_shown(profile);
  by_line.idle = true;
  const Profile with_idle = reselect(lines, by_line);
  const IdleRule idle = idle_rule(lines);
  PageTables tables(profile, lines, samples_in_scope(lines));

  std::vector<std::string> rankings = {"site", "function", "module", "process", "thread"};
  if (selection.by == RankBy::address) rankings.emplace_back("address");
  Json data = {
      {"facts", job.screen.is_null() ? Json(page_facts(shown, overview_of(shown))) : job.screen["facts"]},
      {"job", job.screen},
      {"sampleIds", job.sample_ids},
      {"options", printable(options)},
      {"by", !selection.owner                   ? ranking_name(selection.by)
             : selection.owner == Owner::thread ? "thread"
                                                : "process"},
      {"rankings", rankings},
      {"relative", selection.relative},
      {"idle", selection.idle},
      {"unfolded", style.unfolded},
      {"rows", or_null(style.top)},
      {"fewInstants", kFewInstants},
      {"duration", last_time(recording)},
      {"frameNotes", frame_notes(recording)},
      {"marks", Json::array({site_label(lines, kMissingFrames), site_label(lines, kReversePass)})},
      {"paths", paths_of(lines, tables)},
      {"files", files_of(recording)},
      {"threads", threads_of(recording, idle)},
      {"states",
       {to_string(ThreadState::running), to_string(ThreadState::blocked), to_string(ThreadState::stopped)}},
      {"screens", prepare_screens(lines, with_idle.counted, job.part.has_value(), tables)},
      {"graph", graph_of(shown)}};
  write_samples(shown, with_idle, idle, tables, data);
  tables.write(data);
  return text_of(data);
}

}  // namespace stackshot
