#include "parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostListed = 3;
constexpr std::size_t kShortestCutName = 8;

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
  return fmt::format("{}: {} over {}, {}, {}; paused {} in all",
                     processes_text(profile.recording, overview.processes), samples,
                     duration_text(overview.window.duration), counted(overview.threads, "thread"),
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

std::vector<std::string> sampling_warnings(const Profile& profile, const Overview& overview) {
  const Window& window = overview.window;
  std::vector<std::string> warnings;
  std::vector<std::string> timing;
  if (window.missed > 0) timing.push_back(counted(window.missed, "instant") + " missed");
  if (window.late > 0) timing.push_back(counted(window.late, "instant") + " late");
  if (window.slowed) timing.emplace_back("the rate was lowered, since an instant took longer than its slot");
  if (!timing.empty()) warnings.push_back(fmt::format("Sampling: {}.", joined(timing, ", ")));
  if (window.short_transfers > 0) {
    warnings.push_back(fmt::format("{} may have cut a read or write short, as Ctrl-Z and fg would.",
                                   counted(window.short_transfers, "pause")));
  }
  std::vector<std::string> ranks;
  for (const auto& [first, last] : overview.missing_ranks) {
    ranks.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  if (!ranks.empty()) warnings.push_back(fmt::format("Ranks with no samples here: {}.", some_of(ranks)));
  if (overview.brief_idle_threads > 0) {
    warnings.push_back(fmt::format(
        "{} came and went and {} left out as idle. If that waiting is what is slow, count it with --idle.",
        counted(overview.brief_idle_threads, "thread"), overview.brief_idle_threads == 1 ? "is" : "are"));
  }
  if (profile.all_idle) warnings.emplace_back("Every thread is idle, as in a hang, so all are counted.");
  return warnings;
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

/// Prints at most kMostListed of them unless the style is unfolded.
void print_some(TextLines& out, const std::vector<std::string>& lines, std::string_view noun) {
  const bool all = out.style().unfolded || lines.size() <= kMostListed + 1;
  for (std::size_t index = 0; index < (all ? lines.size() : kMostListed); ++index) {
    out.paragraph(out.style().unfolded ? lines[index] : clip(lines[index], out.style().width * 2 - 20),
                  Ink::warning);
  }
  if (!all) out.line(fmt::format("--all shows {} more {}.", lines.size() - kMostListed, noun), Ink::warning);
}

std::string idle_text(const Profile& profile, const IdleRow& row) {
  const Recording& recording = profile.recording;
  std::vector<Id> processes;
  processes.reserve(row.threads.size());
  for (const Id thread : row.threads) processes.push_back(recording.threads[thread].process);
  const Thread& first = recording.threads[row.threads.front()];
  std::string text = counted(row.threads.size(), "thread");
  if (recording.processes.size() > 1) {
    text += " of " + processes_text(recording, processes);
  } else if (row.threads.size() == 1) {
    text += is_main_thread(recording, row.threads.front()) ? " (main)" : fmt::format(" ({})", first.name);
  }
  if (row.site) {
    const Site& site = profile.sites[*row.site];
    const bool is_named = site.function && !recording.functions[*site.function].name.empty();
    text += fmt::format(" in {}", is_named ? profile.name_of(site) : recording.modules[site.module].name());
    if (is_named)
      text +=
          fmt::format(" ({})", site.file ? profile.place_of(site) : recording.modules[site.module].name());
  }
  return row.syscall ? text + ", " + recording.syscalls[*row.syscall] : text;
}

}  // namespace

void print_header(TextLines& out, const Profile& profile, const Overview& overview) {
  if (profile.recording.samples.empty()) {
    out.paragraph(overview.window.missed > 0
                      ? "No samples: every instant was missed."
                      : "No samples: the window closed, or the program ended, before the first instant.",
                  Ink::strong);
  } else if (profile.counted.empty()) {
    out.paragraph(fmt::format("No samples: the options leave out all {} of the recording's.",
                              profile.recording.samples.size()),
                  Ink::strong);
    if (!profile.selection.threads.empty()) out.paragraph(thread_choices(profile.recording));
  } else {
    out.paragraph(summary(profile, overview), Ink::strong);
    if (!profile.selection.focus.empty()) out.paragraph(focus_text(profile), Ink::strong);
    if (!profile.selection.focus.empty() && profile.focus.hits == 0) {
      out.paragraph(
          "A pattern matches a function, file or module, and no line number. For a line, use `callers "
          "FILE:LINE`.");
    }
  }
  if (!profile.counted.empty() && profile.instants < kFewInstants) {
    out.paragraph(fmt::format("The evidence is thin: only {}. Trust the intervals, or take {} or more.",
                              counted(profile.instants, "instant"), kFewInstants),
                  Ink::warning);
  }
  for (const std::string& warning : sampling_warnings(profile, overview))
    out.paragraph(warning, Ink::warning);
  print_some(out, fault_warnings(overview), "reasons");
  for (const std::string& warning : source_warnings(profile, overview)) out.paragraph(warning, Ink::warning);
  print_some(out, profile.recording.notes, "notes");
}

std::vector<std::string> header_warnings(const Profile& profile, const Overview& overview) {
  std::vector<std::string> warnings = sampling_warnings(profile, overview);
  for (const auto& more :
       {fault_warnings(overview), source_warnings(profile, overview), profile.recording.notes}) {
    warnings.insert(warnings.end(), more.begin(), more.end());
  }
  return warnings;
}

void warn_of_newer_source(TextLines& out, const Profile& profile, const std::vector<Id>& sites) {
  const std::vector<Id> files = newer_sources(profile, sites);
  if (!files.empty()) out.paragraph(newer_source_text(profile, files), Ink::warning);
}

void print_idle(TextLines& out, const Profile& profile, const std::vector<IdleRow>& rows) {
  const std::size_t shown =
      out.style().unfolded || rows.size() <= kMostListed + 1 ? rows.size() : kMostListed;
  for (std::size_t index = 0; index < shown; ++index) {
    out.line((index == 0 ? "Idle: " : "      ") + idle_text(profile, rows[index]), Ink::plain);
  }
  if (shown < rows.size())
    out.line(fmt::format("      --all shows {} more groups", rows.size() - shown), Ink::faint);
}

std::string processes_text(const Recording& recording, const std::vector<Id>& processes) {
  struct Program {
    std::string_view command;
    std::vector<std::pair<std::string_view, int>> pids;  // With their hosts.
    std::vector<int> ranks;
  };
  std::vector<Program> programs;
  std::map<std::string_view, std::size_t> places;
  for (const Id id : processes) {
    const Process& process = recording.processes[id];
    if (places.try_emplace(process.command, programs.size()).second) programs.push_back({process.command});
    Program& program = programs[places[process.command]];
    program.pids.emplace_back(process.host, process.pid);
    if (process.rank) program.ranks.push_back(*process.rank);
  }
  std::vector<std::string> parts;
  for (auto& [command, pids, ranks] : programs) {
    std::ranges::sort(pids);
    pids.erase(std::unique(pids.begin(), pids.end()), pids.end());
    std::vector<std::string> numbers;
    numbers.reserve(pids.size());
    for (const auto& pid : pids) numbers.push_back(std::to_string(pid.second));
    const std::string_view plural = pids.size() == 1 ? "" : "s";
    const std::string which = !ranks.empty() ? fmt::format("rank{} {}", plural, ranges_text(ranks))
                              : pids.size() <= kMostListed
                                  ? fmt::format("pid{} {}", plural, joined(numbers, ", "))
                                  : counted(pids.size(), "process");
    parts.push_back(fmt::format("{} ({})", command, which));
  }
  return some_of(parts);
}

std::string some_of(std::vector<std::string> parts) {
  if (parts.size() <= kMostListed + 1) return joined(parts, ", ");
  const std::size_t more = parts.size() - kMostListed;
  parts.resize(kMostListed);
  return fmt::format("{} and {} more", joined(parts, ", "), more);
}

std::string share_text(const Share& share) {
  return fmt::format("{}% ({}-{})", points(share.value), std::lround(share.low * 100),
                     std::lround(share.high * 100));
}

void print_left_out(TextLines& out, std::size_t indent, std::size_t rows) {
  if (rows == 0) return;
  out.line(fmt::format("{:{}}{} left out: see --top N and --all", "", indent, counted(rows, "smaller row")),
           Ink::faint);
}

std::string spread_text(const Spread& spread) {
  return fmt::format("ranks: least {} (rank {}), median {}, most {} (rank {})", points(spread.least),
                     spread.least_rank, points(spread.median), points(spread.most), spread.most_rank);
}

SiteColumns::SiteColumns(const Profile& profile, const std::vector<Id>& sites, std::size_t room)
    : profile_(profile), room_(room) {
  if (profile.selection.full_names) return;  // Whole names are neither cut nor lined up.
  std::map<std::string, Id> first_with_label;
  for (const Id id : sites) {
    const Site& site = profile.sites[id];
    if (profile.source_of(site).empty()) continue;
    const auto [place, name] = place_and_name(site, room_beside_source());
    width_ = std::max(width_, columns(place) + columns(name));
    const Id first = first_with_label.try_emplace(place + name, id).first->second;
    if (first != id) look_alikes_.insert({first, id});
  }
}

std::pair<std::string, std::string> SiteColumns::place_and_name(const Site& site, std::size_t width) const {
  const bool is_named = site.function && !profile_.recording.functions[*site.function].name.empty();
  if (!is_named && !site.file) {
    return {clip(site.address ? profile_.place_of(site) : profile_.name_of(site), width), ""};
  }
  // The line's number is what a reader types next, so the function's name gives way first, then the file's.
  const std::string whole = profile_.place_of(site);
  const std::size_t number =
      site.file || site.address ? std::min(whole.find_last_of(":+"), whole.size()) : whole.size();
  const std::string end = printable(whole.substr(number));
  const std::string place = clip_start(whole.substr(0, number), width - std::min(width, columns(end))) + end;
  const std::size_t left = width - std::min(width, columns(place) + 1);
  const std::string name = clip_start(profile_.name_of(site), left);
  return {place, left < kShortestCutName && name != profile_.name_of(site) ? "" : " " + name};
}

std::vector<TextLines::Span> SiteColumns::after(std::vector<TextLines::Span> start, Id id) const {
  const Site& site = profile_.sites[id];
  const std::string_view source = profile_.source_of(site);
  const bool name_comes_first = source.empty() || profile_.selection.full_names || look_alikes_.contains(id);
  const auto [place, name] = place_and_name(site, name_comes_first ? room_ : room_beside_source());
  start.push_back({place, site.mine ? Ink::place : Ink::faint});
  start.push_back({pad(name, width_ - std::min(width_, columns(place)))});
  if (!source.empty()) start.push_back({"  " + std::string(source), site.mine ? Ink::strong : Ink::faint});
  return start;
}

}  // namespace stackshot
