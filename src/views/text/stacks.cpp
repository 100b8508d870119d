// Whole stacks, for `samples` and `dump`.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "parts.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/analysis/query/frame_runs.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostOtherIds = 8;
constexpr std::size_t kMarginColumns = 8;

std::string fold_text(const Profile& profile, const Path& path, const FrameRun& run) {
  const bool is_recursion = run.kind == FrameRun::Kind::recursion;
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (std::size_t index = run.first; index < run.first + run.count; ++index) {
    const Site& site = profile.sites[path.sites[index]];
    const std::string_view name =
        is_recursion ? profile.name_of(site) : profile.recording.modules[site.module].name();
    if (seen.insert(name).second) names.emplace_back(name);
  }
  return is_recursion ? fmt::format("... {} more frames of recursion through {}", run.count, some_of(names))
                      : fmt::format("... {} library frames in {}", run.count, some_of(names));
}

void print_stack(TextLines& out, const Profile& profile, Id sample, const SiteGroup& target,
                 std::size_t differing = 0) {
  const Path& path = profile.paths[profile.path_of_sample[sample]];
  std::vector<FrameRun> runs = out.style().unfolded ? std::vector<FrameRun>{{.count = path.sites.size()}}
                                                    : fold_path(profile, path, target);
  for (FrameRun& run : runs) {
    const std::size_t skipped = std::min(run.count, differing - std::min(differing, run.first));
    run.first += skipped;
    run.count -= skipped;
  }
  std::vector<Id> shown;
  for (const FrameRun& run : runs) {
    const auto first = path.sites.begin() + std::ptrdiff_t(run.first);
    if (run.kind == FrameRun::Kind::shown)
      shown.insert(shown.end(), first, first + std::ptrdiff_t(run.count));
  }
  const SiteColumns site_columns(profile, shown, out.style().width - kMarginColumns);
  const std::string margin(kMarginColumns, ' ');
  if (differing > 0) out.line(margin + "... the threads differ inside MPI, which --all shows", Ink::faint);
  for (const FrameRun& run : runs) {
    for (std::size_t index = run.first; index < run.first + run.count; ++index) {
      if (index == path.joined_at)
        out.line(margin + "joined to the thread that started this OpenMP region:", Ink::warning);
      if (run.kind != FrameRun::Kind::shown) {
        out.line(margin + fold_text(profile, path, run), Ink::faint);
        break;
      }
      const Id site = path.sites[index];
      out.line(site_columns.after(
          {{target.has(site) ? ">" : " ", Ink::warning}, {fmt::format("{:>5}  ", index), Ink::faint}}, site));
    }
  }
  warn_of_newer_source(out, profile, path.sites);
  const Stack& stack = profile.recording.stacks[path.stack];
  if (stack.end != StackEnd::complete) {
    out.paragraph(fmt::format("The stack is {}: {}", to_string(stack.end), stack.reason), Ink::warning);
  }
}

std::string state_text(const Profile& profile, Id id) {
  const Sample& sample = profile.recording.samples[id];
  std::string text(to_string(sample.state));
  if (sample.syscall && sample.state != ThreadState::running)
    text += " in " + profile.recording.syscalls[*sample.syscall];
  if (const OpenMpWait wait = profile.paths[profile.path_of_sample[id]].wait; wait != OpenMpWait::none) {
    text += fmt::format(", {}", to_string(wait));
  }
  return text;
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

}  // namespace

std::string samples_text(const Profile& profile, const std::vector<Id>& samples, std::size_t shown,
                         const SiteGroup& target, const TextStyle& style) {
  TextLines out(style, style.spill);
  shown = std::min(shown, samples.size());
  for (std::size_t index = 0; index < shown; ++index) {
    const Sample& sample = profile.recording.samples[samples[index]];
    if (index > 0) out.line();
    out.paragraph(
        fmt::format("Sample {} at {}: {}, {}", samples[index] + 1, duration_text(sample.time),
                    threads_text(profile.recording, {sample.thread}), state_text(profile, samples[index])),
        Ink::strong);
    print_stack(out, profile, samples[index], target);
  }
  if (samples.empty()) print_header(out, profile, overview_of(profile));
  if (shown < samples.size()) {
    std::vector<std::string> ids;
    for (std::size_t index = shown; index < samples.size() && ids.size() < kMostOtherIds; ++index) {
      ids.push_back(std::to_string(samples[index] + 1));
    }
    out.line();
    out.paragraph(fmt::format("{} of {}{}. Read others with --id {} or with --top N.", shown,
                              counted(samples.size(), "sample"),
                              target.sites.empty() ? "" : " on " + target.label, joined(ids, ",")));
  }
  return out.text();
}

std::string dump_text(const Profile& profile, const TextStyle& style) {
  TextLines out(style, style.spill);
  const std::vector<MergedStack> groups = merge_equal_stacks(profile, style.unfolded);
  const std::size_t shown = std::min(groups.size(), style.top.value_or(groups.size()));
  for (std::size_t index = 0; index < shown; ++index) {
    const auto& [group, differing] = groups[index];
    if (index > 0) out.line();
    out.paragraph(fmt::format("{}; {}", threads_text(profile.recording, group.threads),
                              state_text(profile, group.sample)),
                  Ink::strong);
    print_stack(out, profile, group.sample, {}, differing);
  }
  if (groups.empty()) out.paragraph("No thread passes the options.");
  if (shown < groups.size()) out.line(counted(groups.size() - shown, "more stack") + " left out", Ink::faint);
  for (const std::string& note : profile.recording.notes) out.paragraph(note, Ink::warning);
  return out.text();
}

}  // namespace stackshot
