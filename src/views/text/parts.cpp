#include "parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kShortestCutName = 8;

}  // namespace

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
    text += fmt::format(" in {}", is_named ? profile.name_of(site) : profile.module_of(site));
    if (is_named) text += fmt::format(" ({})", site.file ? profile.place_of(site) : profile.module_of(site));
  }
  return row.syscall ? text + ", " + recording.syscalls[*row.syscall] : text;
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

namespace {

/// A large job that lost ranks here and there has too many ranges to list.
std::string ranks_text(const std::vector<int>& ranks, std::string_view plural) {
  constexpr std::size_t kMostBytes = 300;
  const std::string ranges = ranges_text(ranks);
  if (ranges.size() <= kMostBytes) return fmt::format("rank{} {}", plural, ranges);
  const std::set<int> distinct(ranks.begin(), ranks.end());
  return fmt::format("{} ranks from {} to {}", distinct.size(), *distinct.begin(), *distinct.rbegin());
}

}  // namespace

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
    const std::string which = !ranks.empty() ? ranks_text(ranks, plural)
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

std::string threads_text(const Recording& recording, const std::vector<Id>& threads) {
  std::vector<Id> processes;
  std::vector<std::string> names;
  for (const Id id : threads) {
    const Thread& thread = recording.threads[id];
    processes.push_back(thread.process);
    names.push_back(fmt::format("{} {}", thread.tid, is_main_thread(recording, id) ? "main" : thread.name));
  }
  if (threads.size() == 1)
    return fmt::format("thread {} of {}", names[0], processes_text(recording, processes));
  const bool is_one_process = std::ranges::count(processes, processes[0]) == std::ssize(processes);
  return fmt::format("{} of {}{}", counted(threads.size(), "thread"), processes_text(recording, processes),
                     is_one_process ? ": " + some_of(names) : "");
}

std::string cycle_text(const Recording& recording, const std::vector<Id>& samples) {
  std::vector<std::string> threads;
  threads.reserve(samples.size());
  for (const Id sample : samples)
    threads.push_back(fmt::format("thread {}", recording.threads[recording.samples[sample].thread].tid));
  if (threads.size() == 1) return threads[0] + " waits for itself";
  const std::string first = threads.front();
  std::rotate(threads.begin(), threads.begin() + 1, threads.end());
  return first + " waits for " + joined(threads, ", which waits for ");
}

bool is_parallel(const Profile& profile) { return profile.wall && profile.wall->is_parallel; }

std::string share_heading(const Profile& profile) {
  return std::string(is_parallel(profile) ? "  wall  likely " : kShareHeading);
}

std::string_view of_what(const Profile& profile) {
  return profile.wall ? " of the wall clock" : " of thread time";
}

Waiting::Waiting(const Profile& shown) {
  if (!shown.wall || shown.wall->waiting == 0) return;
  seconds_ = shown.wall->seconds;
  profile.emplace(of_waiting(shown));
}

std::string Waiting::column(const Share& share) const {
  return fmt::format("{:>{}}", share.hits > 0 ? fmt::format("{:.1f}", share.seconds / seconds_) : "",
                     kHeading.size());
}

std::string Waiting::sentence(const Share& share) const {
  return share.hits > 0
             ? fmt::format("On average {:.1f} threads wait there for others.", share.seconds / seconds_)
             : "";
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

std::vector<std::string> spread_lines(const Spread& spread) {
  std::vector<std::string> lines = {
      fmt::format("ranks: least {}% (rank {}), median {}%, most {}% (rank {})", points(spread.least),
                  spread.least_rank, points(spread.median), points(spread.most), spread.most_rank)};
  if (spread.ranks < kManyRanks) return lines;
  const std::string low = points(spread.low);
  const std::string high = points(spread.high);
  const std::string verdict = spread.outliers > 0
                                  ? fmt::format("and {} stand{} out", counted(spread.outliers, "rank"),
                                                spread.outliers == 1 ? "s" : "")
                              : spread.is_uneven ? "which is more uneven than chance"
                                                 : "as sampling alone could give";
  lines.push_back(
      fmt::format("       9 in 10 have {}%, {}", low == high ? low : low + " to " + high, verdict));
  return lines;
}

SiteColumns::SiteColumns(const Profile& profile, const std::vector<Id>& sites, std::size_t room)
    : profile_(profile), room_(room) {
  if (profile.selection.full_names) return;  // Whole names are neither cut nor lined up.
  std::map<std::string, Id> first_with_label;
  for (const Id id : std::set(sites.begin(), sites.end())) {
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
