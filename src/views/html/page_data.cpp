#include "page_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <ctime>
#include <map>
#include <utility>

#include "page_parts.hpp"
#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/analysis/query/typical.hpp"
#include "stackshot/analysis/query/values.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/support/json.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/formats/exports.hpp"
#include "stackshot/views/formats/labels.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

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

Json threads_of(const Profile& profile) {
  const Recording& recording = profile.recording;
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
                       {"isIdle", bool(profile.model->is_idle[id])}});
  }
  return threads;
}

/// What --focus would look at in each frame: its function's two names, its module and its file.
Json searched_texts(const Profile& profile, PageTables& tables) {
  Json frames = Json::array();
  for (const Frame& frame : profile.recording.frames) {
    frames.push_back({tables.text(profile.names[frame.function].plain),
                      tables.text(profile.function_name(frame.function)),
                      tables.text(profile.recording.module_of(frame).name()), or_null(frame.file)});
  }
  return frames;
}

/// The resident size of the processes that are on the page, in all, as steps of time and bytes.
Json memory_curve(const Recording& recording, const std::vector<Id>& samples) {
  std::vector<std::map<std::uint32_t, double>> times(recording.processes.size());  // Of each one's instants.
  for (const Id id : samples) {
    const Sample& sample = recording.samples[id];
    times[recording.threads[sample.thread].process].emplace(sample.instant, sample.time);
  }
  std::map<double, std::int64_t> changes;
  for (Id id = 0; id < times.size(); ++id) {
    std::int64_t bytes = 0;
    for (const Resident& resident : recording.processes[id].memory) {
      const auto seen = times[id].lower_bound(resident.instant);
      if (seen != times[id].end())
        changes[seen->second] += std::int64_t(resident.bytes) - std::exchange(bytes, resident.bytes);
    }
    if (bytes != 0) changes[std::nextafter(times[id].rbegin()->second, HUGE_VAL)] -= bytes;
  }
  Json steps = Json::array();
  for (std::int64_t bytes = 0; const auto& [time, change] : changes) steps.push_back({time, bytes += change});
  return steps;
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

/// share/report/data.js names these.
enum SampleFlag : std::uint8_t {
  kMatched = 1,
  kWaits = 2,
  kWouldWork = 4,
  kAwaitsResult = 8,
  kWantsLock = 16,
  kInPageFault = 32,
};

/// `with_idle` counts all that the export's options leave.
void write_samples(const Profile& shown, const Profile& with_idle, PageTables& tables, Json& data) {
  const Recording& recording = shown.recording;
  std::vector<Id> order(recording.samples.size());
  for (Id place = 0; const Id id : typical_first(with_idle, with_idle.counted)) order[id] = place++;

  std::vector<Json> arguments;
  Interner<std::pair<Id, Id>> known_arguments;
  Json samples = Json::array();
  for (const Id id : tables.samples()) {
    const Sample& sample = recording.samples[id];
    const SampleActivity& activity = shown.activity(id);
    const Id path = shown.path_of_sample[id];
    const WallPart wall = shown.wall ? shown.wall->parts[id] : WallPart();
    const int flags =
        (shown.verdicts[path] == Verdict::matched ? kMatched : 0) | (wall.waits ? kWaits : 0) |
        (wall.would_work ? kWouldWork : 0) | (activity.doing == Doing::result ? kAwaitsResult : 0) |
        (activity.doing == Doing::lock ? kWantsLock : 0) | (sample.in_page_fault ? kInPageFault : 0);
    const auto make_arguments = [&] { return arguments_of(shown, id); };
    samples.push_back(
        {id + 1, sample.instant, sample.time, shown.thread_time_of(id), wall.seconds, wall.waiting_caused,
         wall.working, flags, sample.thread, path, sample.state,
         tables.text(sample.syscall ? recording.syscalls[*sample.syscall] : ""),
         tables.text(sample.object ? recording.objects[*sample.object].name : ""),
         tables.text(state_text(shown, id)), activity.holder ? Json(*activity.holder + 1) : Json(),
         sample.arguments ? Json(known_arguments.intern(arguments, {path, *sample.arguments}, make_arguments))
                          : Json(),
         order[id]});
  }
  data["samples"] = std::move(samples);
  data["arguments"] = arguments;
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
  facts.push_back(duration_text(window.duration));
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
  const Profile shown = as_shown(lines);
  by_line.idle = true;
  const Profile with_idle = reselect(lines, by_line);
  const Places places(shown);
  PageTables tables(profile, lines, with_idle.counted);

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
      {"byWall", shown.wall.has_value()},
      {"rule",
       {{"fewInstants", kFewInstants},
        {"leastRow", kLeastRow},
        {"nearlyAll", kNearlyAll},
        {"notablePart", kNotablePart},
        {"graphNodes", kReadableNodes}}},
      {"duration", last_time(recording)},
      {"frameNotes", frame_notes(recording)},
      {"searched", searched_texts(lines, tables)},
      {"marks", Json::array({site_label(lines, kMissingFrames), site_label(lines, kReversePass)})},
      {"places", page_places(lines, places, tables)},
      {"paths", page_paths(lines, places, tables)},
      {"files", files_of(recording)},
      {"threads", threads_of(lines)},
      {"memory", memory_curve(recording, tables.samples())},
      {"states",
       {to_string(ThreadState::running), to_string(ThreadState::blocked), to_string(ThreadState::stopped)}},
      {"whole", whole_run(shown, places, job.part.has_value(), tables)}};
  write_samples(shown, with_idle, tables, data);
  tables.write(data);
  return text_of(data);
}

}  // namespace stackshot
