// What a report says before its ranking.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "parts.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/knowledge/launchers.hpp"
#include "stackshot/recording/partial.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/text/memory.hpp"

namespace stackshot {
namespace {

using Kind = HeaderLine::Kind;

/// Leaves room for some rows and the footer.
constexpr std::size_t kMostHeaderLines = 24;

std::string summary(const Profile& profile, const Overview& overview) {
  // A launcher works for a moment as it starts the job, which does not make it what was profiled.
  std::vector<Id> named = overview.taking_part;
  std::erase_if(named, [&](Id id) { return is_launcher(profile.recording.processes[id].command); });
  const std::string threads = is_parallel(profile)
                                  ? fmt::format("{:.1f} of {} at work", profile.wall->working,
                                                counted(profile.wall->threads, "thread"))
                                  : counted(overview.threads, "thread");
  return fmt::format(
      "{}: {} over {}, {}", processes_text(profile.recording, named.empty() ? overview.processes : named),
      counted(profile.counted.size(), "sample"), duration_text(overview.window.duration), threads);
}

std::vector<HeaderLine> sampling_details(const Profile& profile, const Overview& overview) {
  std::vector<std::string> ends = {overview.cut > 0 ? counted(overview.cut, "stack") + " cut"
                                                    : "all stacks whole"};
  if (overview.inferred > 0) ends.push_back(fmt::format("{} inferred", overview.inferred));
  if (overview.joined > 0) ends.push_back(fmt::format("{} joined", overview.joined));
  std::vector<HeaderLine> lines = {{fmt::format("Counted at {} of {}, {}; paused {} in all.",
                                                profile.instants, counted(overview.all_instants, "instant"),
                                                joined(ends, ", "), duration_text(overview.window.paused)),
                                    Kind::detail}};
  if (is_parallel(profile)) {
    lines.push_back(
        {fmt::format(
             "On average {:.1f} of {} worked and {:.1f} waited for others. Shares are of the wall clock.",
             profile.wall->working, counted(profile.wall->threads, "thread"), profile.wall->waiting),
         Kind::detail});
  }
  return lines;
}

std::string thread_choices(const Recording& recording) {
  constexpr std::size_t kMostNames = 20;
  std::set<std::string> names;
  for (const Thread& thread : recording.threads) {
    if (names.size() < kMostNames) names.insert(printable(thread.name));
  }
  return fmt::format("--thread takes an id, or a name such as: {}",
                     joined({names.begin(), names.end()}, ", "));
}

void print_focus(TextLines& out, const Profile& profile) {
  std::vector<std::string> patterns;
  patterns.reserve(profile.selection.focus.size());
  for (const Pattern& pattern : profile.selection.focus) patterns.push_back(pattern.text());
  out.paragraph(
      fmt::format("Focus {}: {}{}, {} of {}; shares are of {}", joined(patterns, " > "),
                  share_text(profile.focus), of_what(profile), profile.focus.hits,
                  counted(profile.counted.size(), "sample"), profile.selection.relative ? "these" : "all"),
      Ink::strong);
  if (const Waiting waiting(profile); waiting.profile && waiting.profile->focus.hits > 0)
    out.paragraph(waiting.sentence(waiting.profile->focus));
  if (profile.listed.empty())
    out.paragraph(
        "A pattern matches a function, file or module, and no line number. For a line, use `callers "
        "FILE:LINE`.");
}

/// A reason is a warning only where enough stacks are cut to change a share.
std::vector<HeaderLine> fault_lines(const Profile& profile, const Overview& overview) {
  const bool matters = overview.cut > 1 && double(overview.cut) >= kMaterial * double(profile.counted.size());
  std::vector<HeaderLine> lines;
  std::size_t warnings = 0;
  for (const StackFault& fault : overview.faults) {
    const bool is_warning = matters && fault.end == StackEnd::cut && warnings++ < kMostListed;
    lines.push_back(
        {fmt::format("{} {}: {}", counted(fault.samples, "stack"), to_string(fault.end), fault.reason),
         is_warning ? Kind::warning : Kind::detail});
  }
  if (matters) lines.push_back({"A cut stack lacks its outer callers, so their shares are too low."});
  return lines;
}

std::string newer_source_text(const Profile& profile, const std::vector<Id>& files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const Id id : files) names.push_back(profile.file_names[id]);
  return fmt::format("Source newer than the program, so its lines may not match: {}", some_of(names));
}

std::vector<std::string> source_warnings(const Profile& profile, const Overview& overview) {
  std::vector<std::string> warnings;
  std::vector<std::string> programs;
  for (const Id id : overview.programs_without_lines) {
    const auto is_its = [&](Id site) { return profile.sites[site].module == id; };
    double seconds = 0;
    for (const Trace& trace : profile.traces)
      seconds += std::ranges::any_of(profile.path_of(trace).sites, is_its) ? trace.weight : 0;
    if (seconds >= kMaterial * profile.focus.seconds)
      programs.emplace_back(profile.recording.modules[id].name());
  }
  if (!programs.empty()) {
    // A partial save of a job that fills its processors spares it the reading of debug information.
    const bool is_partial = std::ranges::count(profile.recording.notes, kPartialNote) > 0;
    warnings.push_back(fmt::format("No line information in {}: {}.", some_of(programs),
                                   is_partial ? "`stackshot symbolize FILE` adds it, if it was built with -g"
                                              : "build with -g, or record with --debug-dir or --debuginfod"));
  }
  if (!overview.newer_sources.empty()) warnings.push_back(newer_source_text(profile, overview.newer_sources));
  return warnings;
}

std::vector<HeaderLine> selection_lines(const Profile& profile, const Overview& overview) {
  std::vector<HeaderLine> lines;
  std::vector<std::string> ranks;
  ranks.reserve(overview.missing_ranks.size());
  for (const auto& [first, last] : overview.missing_ranks)
    ranks.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  if (!ranks.empty()) lines.push_back({fmt::format("Ranks with no samples here: {}.", some_of(ranks))});
  if (overview.brief_idle_threads > 0) {
    lines.push_back({fmt::format(
        "{} came and went and {} left out as idle. If that waiting is what is slow, count it with --idle.",
        counted(overview.brief_idle_threads, "thread"), overview.brief_idle_threads == 1 ? "is" : "are")});
  }
  if (overview.waits_for_unseen_children) {
    lines.push_back(
        {"It waits for child processes that were not recorded. Add --children to sample them too."});
  } else if (profile.all_idle && overview.deadlock.empty()) {
    const bool is_alone = profile.recording.processes.size() == 1 && !profile.recording.windows[0].whole_run;
    lines.push_back({fmt::format("Every thread is idle{}.{}", profile.wall ? "" : ", so all are counted",
                                 is_alone ? " If child processes do the work, add --children." : "")});
  }
  return lines;
}

/// At most kMostListed of them, unless the style is unfolded.
std::vector<std::string> first_notes(std::vector<std::string> lines, const TextStyle& style) {
  if (style.unfolded) return lines;
  const std::size_t all = lines.size();
  if (all > kMostListed + 1) lines.resize(kMostListed);
  for (std::string& line : lines) {
    const std::size_t end = std::min(line.find('\n'), line.size());
    line = clip(line.substr(0, end), style.width * 3 - 20) + line.substr(end);
  }
  if (lines.size() < all) lines.push_back(fmt::format("--all shows {} more notes.", all - lines.size()));
  return lines;
}

/// The most important first.
std::vector<HeaderLine> lines_in_style(const Profile& profile, const Overview& overview,
                                       const TextStyle& style) {
  const Recording& recording = profile.recording;
  std::vector<HeaderLine> lines;
  const auto add = [&](const std::vector<HeaderLine>& more) {
    lines.insert(lines.end(), more.begin(), more.end());
  };
  const std::vector<HeaderLine> notes = note_lines(first_notes(recording.notes, style));
  // With no samples, the notes say why.
  if (recording.samples.empty()) add(notes);
  add(run_warnings(profile, overview));
  if (!recording.arguments.empty())
    add({{"The recording holds argument values, which may be secrets.", Kind::plain}});
  add(usage_lines(overview));
  if (largest_process(recording)) add({{*peak_memory_text(profile, memory_growth(profile)), Kind::plain}});
  add(selection_lines(profile, overview));
  add(note_lines(source_warnings(profile, overview)));
  if (!recording.samples.empty()) add(notes);
  add(fault_lines(profile, overview));
  return lines;
}

bool fits_in_header(const TextLines& out, const TextLines& more) {
  return out.style().unfolded || out.height() + more.height() <= kMostHeaderLines;
}

void print_summary(TextLines& out, const Profile& profile, const Overview& overview) {
  const Recording& recording = profile.recording;
  if (recording.samples.empty()) {
    const std::string cause = !recording.notes.empty() ? note_lines(recording.notes).front().text
                              : overview.window.missed > 0
                                  ? "every instant was missed."
                                  : "the window closed, or the program ended, before the first instant.";
    out.paragraph("No samples: " + cause, Ink::strong);
    return;
  }
  if (profile.counted.empty()) {
    out.paragraph(
        fmt::format("No samples: the options leave out all {} of the recording's.", recording.samples.size()),
        Ink::strong);
    if (!profile.selection.threads.empty()) out.paragraph(thread_choices(recording));
    return;
  }
  out.paragraph(summary(profile, overview), Ink::strong);
  print_lines(out, sampling_details(profile, overview));
  if (!profile.wall) out.paragraph("Shares are of thread time, which includes waiting.");
  if (!profile.selection.focus.empty()) print_focus(out, profile);
  if (profile.instants < kFewInstants) {
    out.paragraph(
        fmt::format("The evidence is thin: only {}, so the shares are rough. Take {} or more with -n.",
                    counted(profile.instants, "look"), kFewInstants),
        Ink::warning);
  }
}

}  // namespace

std::vector<HeaderLine> note_lines(const std::vector<std::string>& notes) {
  std::vector<HeaderLine> lines;
  for (const std::string& note : notes) {
    // Only this note ends in a command. Any other newline is from a path or a name, and is spelled out.
    const std::size_t end =
        note.starts_with("For the model's lines, build it") ? note.find('\n') : std::string::npos;
    lines.push_back({note.substr(0, end)});
    if (end != std::string::npos) lines.push_back({note.substr(end + 1), Kind::command});
  }
  return lines;
}

void print_lines(TextLines& out, const std::vector<HeaderLine>& lines) {
  for (const auto& [text, kind] : lines) {
    if (kind == Kind::command) {
      out.whole_line(text);
    } else if (kind != Kind::detail || out.style().unfolded) {
      out.paragraph(text, kind == Kind::warning ? Ink::warning : Ink::plain);
    }
  }
}

void print_header(TextLines& out, const Profile& profile, const Overview& overview,
                  const std::vector<Finding>& findings) {
  print_summary(out, profile, overview);
  if (!findings.empty()) out.line();
  for (const Finding& finding : findings) {
    TextLines text(out.style());
    text.paragraph(finding.text, &finding == &findings.front() ? Ink::strong : Ink::plain);
    if (&finding != &findings.front() && !fits_in_header(out, text)) break;
    out.append(text);
  }
  std::vector<HeaderLine> lines = lines_in_style(profile, overview, out.style());
  // The summary has given the first note as the cause.
  if (profile.recording.samples.empty() && !profile.recording.notes.empty()) lines.erase(lines.begin());
  if (!out.style().unfolded)
    std::erase_if(lines, [](const HeaderLine& line) { return line.kind == Kind::detail; });
  if (!findings.empty() && !lines.empty()) out.line();
  for (const HeaderLine& line : lines) {
    TextLines text(out.style());
    print_lines(text, {line});
    if (!fits_in_header(out, text)) {
      out.line(fmt::format("--all shows the other {}.",
                           counted(static_cast<std::size_t>(&lines.back() - &line) + 1, "warning")),
               Ink::warning);
      return;
    }
    out.append(text);
  }
}

std::vector<HeaderLine> header_lines(const Profile& profile, const Overview& overview) {
  return lines_in_style(profile, overview, {.unfolded = true});
}

void warn_of_newer_source(TextLines& out, const Profile& profile, const std::vector<Id>& sites) {
  const std::vector<Id> files = newer_sources(profile, sites);
  if (!files.empty()) out.paragraph(newer_source_text(profile, files), Ink::warning);
}

}  // namespace stackshot
