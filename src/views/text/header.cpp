// What a report says before its ranking.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "parts.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/knowledge/launchers.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

using Kind = HeaderLine::Kind;

/// Leaves room for some rows and the footer.
constexpr std::size_t kMostHeaderLines = 26;

std::string summary(const Profile& profile, const Overview& overview) {
  std::string samples = counted(profile.counted.size(), "sample");
  if (!overview.covers_window) {
    samples += fmt::format(" at {} of {}", profile.instants, counted(overview.all_instants, "instant"));
  } else if (profile.instants != profile.counted.size()) {
    samples += " at " + counted(profile.instants, "instant");
  }
  std::vector<std::string> ends;
  if (overview.cut > 0) ends.push_back(counted(overview.cut, "stack") + " cut");
  if (overview.cut == 0) ends.emplace_back("all stacks whole");
  if (overview.inferred > 0) ends.push_back(fmt::format("{} inferred", overview.inferred));
  if (overview.joined > 0) ends.push_back(fmt::format("{} joined (OpenMP)", overview.joined));
  // A launcher works for a moment as it starts the job, which does not make it what was profiled.
  std::vector<Id> named = overview.processes;
  std::erase_if(named, [&](Id id) { return is_launcher(profile.recording.processes[id].command); });
  return fmt::format("{}: {} over {}, {}, {}; paused {} in all",
                     processes_text(profile.recording, named.empty() ? overview.processes : named), samples,
                     duration_text(overview.window.duration),
                     counted(is_parallel(profile) ? profile.wall->threads : overview.threads, "thread"),
                     joined(ends, ", "), duration_text(overview.window.paused));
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

std::string focus_text(const Profile& profile) {
  std::vector<std::string> patterns;
  for (const Pattern& pattern : profile.selection.focus) patterns.push_back(pattern.text());
  return fmt::format("Focus {}: {}, {} of {}; shares are of {}", joined(patterns, " > "),
                     share_text(profile.focus), profile.focus.hits, counted(profile.counted.size(), "sample"),
                     profile.selection.relative ? "these" : "all");
}

std::string workers_text(const WallClock& clock) {
  const std::string waiting =
      clock.waiting < 0.05 ? "" : fmt::format(" and {:.1f} waited for others", clock.waiting);
  return fmt::format("On average {:.1f} of {} worked{}. Shares are of the wall clock.", clock.working,
                     counted(clock.threads, "thread"), waiting);
}

std::vector<std::string> fault_warnings(const Overview& overview) {
  std::vector<std::string> warnings;
  warnings.reserve(overview.faults.size());
  for (const StackFault& fault : overview.faults) {
    warnings.push_back(
        fmt::format("{} {}: {}", counted(fault.samples, "stack"), to_string(fault.end), fault.reason));
  }
  return warnings;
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
  for (const Id id : overview.programs_without_lines)
    programs.emplace_back(profile.recording.modules[id].name());
  if (!programs.empty()) {
    warnings.push_back(
        fmt::format("No line information in {}: build with -g, or record with --debug-dir or --debuginfod.",
                    some_of(programs)));
  }
  if (!overview.newer_sources.empty()) warnings.push_back(newer_source_text(profile, overview.newer_sources));
  return warnings;
}

std::vector<HeaderLine> selection_lines(const Profile& profile, const Overview& overview) {
  std::vector<HeaderLine> lines;
  std::vector<std::string> ranks;
  for (const auto& [first, last] : overview.missing_ranks)
    ranks.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  if (!ranks.empty()) lines.push_back({fmt::format("Ranks with no samples here: {}.", some_of(ranks))});
  if (overview.brief_idle_threads > 0) {
    lines.push_back({fmt::format(
        "{} came and went and {} left out as idle. If that waiting is what is slow, count it with --idle.",
        counted(overview.brief_idle_threads, "thread"), overview.brief_idle_threads == 1 ? "is" : "are")});
  }
  if (!overview.deadlock.empty()) {
    lines.push_back({fmt::format("Deadlock: {}.", cycle_text(profile.recording, overview.deadlock))});
  } else if (overview.waits_for_unseen_children) {
    lines.push_back(
        {"It waits for child processes that were not recorded. Add --children to sample them too."});
  } else if (profile.all_idle) {
    const bool is_alone = profile.recording.processes.size() == 1 && !profile.recording.windows[0].whole_run;
    lines.push_back(
        {fmt::format("Every thread is idle, as in a hang{}.{}", profile.wall ? "" : ", so all are counted",
                     is_alone ? " If child processes do the work, add --children." : "")});
  }
  return lines;
}

/// At most kMostListed of them, unless the style is unfolded.
std::vector<std::string> first_few(std::vector<std::string> lines, std::string_view noun,
                                   const TextStyle& style) {
  if (style.unfolded) return lines;
  const std::size_t all = lines.size();
  if (all > kMostListed + 1) lines.resize(kMostListed);
  for (std::string& line : lines) {
    const std::size_t end = std::min(line.find('\n'), line.size());
    line = clip(line.substr(0, end), style.width * 3 - 20) + line.substr(end);
  }
  if (lines.size() < all) lines.push_back(fmt::format("--all shows {} more {}.", all - lines.size(), noun));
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
  const std::vector<HeaderLine> notes = note_lines(first_few(recording.notes, "notes", style));
  // With no samples, the notes say why.
  if (recording.samples.empty()) add(notes);
  add(run_warnings(profile, overview));
  if (!recording.arguments.empty())
    add({{"The recording holds argument values, which may be secrets.", Kind::plain}});
  add(usage_lines(overview));
  add(selection_lines(profile, overview));
  add(note_lines(source_warnings(profile, overview)));
  if (!recording.samples.empty()) add(notes);
  add(note_lines(first_few(fault_warnings(overview), "reasons", style)));
  if (overview.cut > 1 && 10 * overview.cut >= profile.counted.size())
    add({{"A cut stack lacks its outer callers, so their shares are too low."}});
  return lines;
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
  if (is_parallel(profile)) {
    out.paragraph(workers_text(*profile.wall));
  } else if (!profile.wall && shows_wall_clock(profile.selection)) {
    out.paragraph("The focus is mostly on waiting, so shares are of all threads' time.");
  }
  if (!profile.selection.focus.empty()) out.paragraph(focus_text(profile), Ink::strong);
  if (!profile.selection.focus.empty() && profile.focus.hits == 0)
    out.paragraph(
        "A pattern matches a function, file or module, and no line number. For a line, use `callers "
        "FILE:LINE`.");
  if (profile.instants < kFewInstants) {
    out.paragraph(fmt::format("The evidence is thin: only {}. Trust the intervals, or take {} or more.",
                              counted(profile.instants, "instant"), kFewInstants),
                  Ink::warning);
  }
}

}  // namespace

std::vector<HeaderLine> note_lines(const std::vector<std::string>& notes) {
  std::vector<HeaderLine> lines;
  for (const std::string& note : notes) {
    const std::size_t end = note.find('\n');
    lines.push_back({note.substr(0, end)});
    if (end != std::string::npos) lines.push_back({note.substr(end + 1), Kind::command});
  }
  return lines;
}

void print_lines(TextLines& out, const std::vector<HeaderLine>& lines) {
  for (const auto& [text, kind] : lines) {
    if (kind == Kind::command) {
      out.whole_line(text);
    } else {
      out.paragraph(text, kind == Kind::warning ? Ink::warning : Ink::plain);
    }
  }
}

void print_header(TextLines& out, const Profile& profile, const Overview& overview) {
  print_summary(out, profile, overview);
  std::vector<HeaderLine> lines = lines_in_style(profile, overview, out.style());
  // The summary has given the first note as the cause.
  if (profile.recording.samples.empty() && !profile.recording.notes.empty()) lines.erase(lines.begin());
  for (const HeaderLine& line : lines) {
    TextLines text(out.style());
    print_lines(text, {line});
    if (!out.style().unfolded && out.height() + text.height() > kMostHeaderLines) {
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
