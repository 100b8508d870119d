// What the header says of the run itself: how it ended, how the sampling went, and what the kernel counted.

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "parts.hpp"
#include "stackshot/knowledge/signals.hpp"

namespace stackshot {
namespace {

/// The kernel counts in ticks of 10 ms, so less than this is mostly rounding.
constexpr double kLeastSeconds = 0.1;
/// Of the time for which threads are "running".
constexpr double kLargePart = 0.3;
/// A fault takes about a microsecond at least, so this many a second of kernel time explain a good part of
/// it.
constexpr double kManyFaults = 20'000;

bool is_material(double seconds, const Window& window) {
  return seconds >= kLeastSeconds && seconds >= kMaterial * window.duration;
}

void add_ends(std::vector<HeaderLine>& lines, const Recording& recording, const std::vector<Id>& processes) {
  std::map<std::string, std::vector<Id>> by_end;
  std::vector<std::string> cores;
  for (const Id id : processes) {
    const Exit& exit = *recording.processes[id].exit;
    by_end[exit.signal ? "ended by " + signal_name(*exit.signal)
                       : fmt::format("exited with status {}", exit.status.value_or(0))]
        .push_back(id);
    if (!exit.core.empty() && cores.size() < kMostListed) cores.push_back(shell_word(exit.core));
  }
  std::vector<std::string> ends;
  ends.reserve(by_end.size());
  for (const auto& [end, ids] : by_end) ends.push_back(processes_text(recording, ids) + " " + end);
  if (!ends.empty()) lines.push_back({some_of(ends) + "."});
  if (!cores.empty())
    lines.push_back({"See where: stackshot dump --core " + joined(cores, " "), HeaderLine::Kind::command});
}

std::string disturbed_text(const Window& window) {
  if (window.disturbed.empty())
    return fmt::format("{} may have cut a read or write short, as Ctrl-Z and fg would.",
                       counted(window.short_transfers, "pause"));
  std::vector<std::pair<std::string, std::uint32_t>> calls(window.disturbed.begin(), window.disturbed.end());
  std::ranges::stable_sort(calls, std::greater(), [](const auto& call) { return call.second; });
  std::vector<std::string> texts;
  std::size_t all = 0;
  for (const auto& [call, stops] : calls) {
    texts.push_back(fmt::format("{} {}", call, stops));
    all += stops;
  }
  return fmt::format(
      "{} may have cut a system call short or restarted it, as Ctrl-Z would: {}. --no-stop avoids that.",
      counted(all, "pause"), joined(texts, ", "));
}

std::string cause_of_queueing(const Overview& overview) {
  const Window& window = overview.window;
  if (is_material(window.throttled, window))
    return fmt::format("a cgroup's limit throttled the job for {}", duration_text(window.throttled));
  if (window.processors > 0 && overview.running > window.processors)
    return fmt::format("it is oversubscribed, with {} threads on {}", overview.running,
                       counted(window.processors, "processor"));
  return "the machine is busy";
}

}  // namespace

std::vector<HeaderLine> run_warnings(const Profile& profile, const Overview& overview) {
  const Window& window = overview.window;
  std::vector<HeaderLine> lines;
  add_ends(lines, profile.recording, overview.bad_ends);
  std::vector<std::string> timing;
  if (window.missed > 0) timing.push_back(counted(window.missed, "instant") + " missed");
  if (window.late > 0) timing.push_back(counted(window.late, "instant") + " late");
  if (window.slowed) timing.emplace_back("the rate was lowered, since an instant took longer than its slot");
  if (!timing.empty()) {
    const bool matters = window.missed > 0 && window.missed >= kMaterial * (window.instants + window.missed);
    lines.push_back({fmt::format("Sampling: {}.", joined(timing, ", ")),
                     matters ? HeaderLine::Kind::warning : HeaderLine::Kind::detail});
  }
  if (const double part = window.stops > 0 ? window.paused / double(window.stops) * window.rate : 0;
      part >= kMaterial) {
    lines.push_back({fmt::format(
        "Sampling paused the running threads for {}% of the time. A lower --rate pauses them less.",
        points(part))});
  }
  if (window.unseen > 0 && window.unseen >= kMaterial / 2 * window.duration) {
    lines.push_back({fmt::format(
        "Threads or processes that ended too soon to be read took about {}, which no share includes.",
        duration_text(window.unseen))});
  }
  if (window.short_transfers > 0 || !window.disturbed.empty()) lines.push_back({disturbed_text(window)});
  return lines;
}

std::vector<HeaderLine> usage_lines(const Overview& overview) {
  const Usage& usage = overview.usage;
  const Window& window = overview.window;
  const double on_processor = usage.user + usage.kernel;
  const double running = on_processor + usage.queued;
  const bool is_queued =
      overview.running > 0 && is_material(usage.queued, window) && usage.queued >= kLargePart * running;
  const bool is_in_kernel = is_material(usage.kernel, window) && usage.kernel >= kLargePart * on_processor;
  std::vector<HeaderLine> lines;
  if (is_queued || is_in_kernel) {
    const bool has_faults = is_in_kernel && double(usage.page_faults) >= kManyFaults * usage.kernel;
    lines.push_back(
        {fmt::format("Processor time: {:.2f} s user, {:.2f} s kernel{}{}.", usage.user, usage.kernel,
                     is_in_kernel ? fmt::format(" ({}%)", points(usage.kernel / on_processor)) : "",
                     has_faults ? ", with " + counted(usage.page_faults, "page fault") : "")});
  }
  if (is_queued) {
    lines.back().text += fmt::format(" {}% of \"running\" was waiting for a processor: {}.",
                                     points(usage.queued / running), cause_of_queueing(overview));
    // A wait for a processor stretches every line alike.
    if (!is_in_kernel && !is_material(window.throttled, window) && 2 * usage.queued < running)
      lines.back().kind = HeaderLine::Kind::detail;
  } else if (is_material(window.throttled, window)) {
    lines.push_back(
        {fmt::format("Some of \"running\" was waiting for a processor: {}.", cause_of_queueing(overview))});
  }
  return lines;
}

}  // namespace stackshot
