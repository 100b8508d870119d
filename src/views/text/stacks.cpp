// Whole stacks.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "parts.hpp"

#include "stackshot/analysis/query/frame_runs.hpp"
#include "stackshot/analysis/query/values.hpp"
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
    const std::string_view name = is_recursion ? profile.name_of(site) : profile.module_of(site);
    if (seen.insert(name).second) names.emplace_back(name);
  }
  return is_recursion ? fmt::format("... {} more frames of recursion through {}", run.count, some_of(names))
                      : fmt::format("... {} library frames in {}", run.count, some_of(names));
}

void print_sample(TextLines& out, const Profile& profile, Id id, const SiteGroup& target) {
  const Sample& sample = profile.recording.samples[id];
  out.paragraph(fmt::format("Sample {} at {}: {}, {}", id + 1, duration_text(sample.time),
                            threads_text(profile.recording, {sample.thread}), state_text(profile, id)),
                Ink::strong);
  print_stack(out, profile, id, target);
}

/// Follows the chain of waits from a sample, as far as is worth reading.
void print_holders(TextLines& out, const Profile& profile, Id sample) {
  std::set<Id> seen = {sample};
  for (auto holder = profile.activity(sample).holder; holder && seen.size() <= kMostListed;
       holder = profile.activity(*holder).holder) {
    if (!seen.insert(*holder).second) {
      if (profile.activity(*holder).proof == Proof::stall)
        out.paragraph("That closes a cycle: a deadlock.", Ink::warning);
      return;
    }
    out.paragraph("The thread that it waits for, at the same instant:", Ink::warning);
    print_sample(out, profile, *holder, {});
  }
}

}  // namespace

void print_stack(TextLines& out, const Profile& profile, Id sample, const SiteGroup& target,
                 std::size_t differing) {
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
  const auto arguments = arguments_by_frame(profile, sample);
  const auto is_reverse = [&](std::size_t index) {
    return profile.recording.frames[path.frames[index]].role == FrameRole::reverse;
  };
  const std::string margin(kMarginColumns, ' ');
  std::vector<std::size_t> joins(path.joined_again_at.rbegin(), path.joined_again_at.rend());
  if (path.joined_at) joins.push_back(*path.joined_at);
  auto print_joins = [&, worker = sample](std::size_t index) mutable {
    for (; !joins.empty() && joins.back() <= index; joins.pop_back()) {
      worker = *profile.activity(worker).works_for;
      out.paragraph(fmt::format("joined to {}, which asked for this:",
                                threads_text(profile.recording, {profile.recording.samples[worker].thread})),
                    Ink::warning, kMarginColumns);
    }
  };
  if (differing > 0) out.line(margin + "... the threads differ inside MPI, which --all shows", Ink::faint);
  for (const FrameRun& run : runs) {
    for (std::size_t index = run.first; index < run.first + run.count; ++index) {
      print_joins(index);
      if (run.kind != FrameRun::Kind::shown) {
        out.line(margin + fold_text(profile, path, run), Ink::faint);
        break;
      }
      if (is_reverse(index) && (index == 0 || !is_reverse(index - 1)))
        out.line(margin + "the reverse pass of:", Ink::warning);
      const Id site = path.sites[index];
      out.line(site_columns.after(
          {{target.has(site) ? ">" : " ", Ink::warning}, {fmt::format("{:>5}  ", index), Ink::faint}}, site));
      if (!arguments.empty() && !arguments[index].empty())
        out.paragraph(arguments_text(arguments[index]), Ink::plain, kMarginColumns + 2);
    }
  }
  if (path.is_forked && !path.joined_at)
    out.line(margin + "... the frames that it inherited at the fork", Ink::faint);
  warn_of_newer_source(out, profile, path.sites);
  const Stack& stack = profile.recording.stacks[path.stack];
  std::vector<std::string> places;
  places.reserve(stack.candidates.size());
  for (const Id frame : stack.candidates)
    places.push_back(profile.place_of(profile.sites[profile.site_of_frame[frame]]));
  if (!places.empty())
    out.paragraph("It is the reverse pass of one of: " + joined(places, ", "), Ink::warning);
  if (stack.end != StackEnd::complete) {
    out.paragraph(fmt::format("The stack is {}: {}", to_string(stack.end), stack.reason), Ink::warning);
  }
}

std::string state_text(const Profile& profile, Id id, bool with_object) {
  const Recording& recording = profile.recording;
  const Sample& sample = recording.samples[id];
  std::string text(to_string(sample.state));
  if (sample.syscall && sample.object && with_object) {
    text += " in " + call_text(recording.syscalls[*sample.syscall], recording.objects[*sample.object]);
  } else if (sample.syscall && sample.state != ThreadState::running) {
    text += " in " + recording.syscalls[*sample.syscall];
  }
  if (sample.in_page_fault) text += ", in a page fault";
  if (named_holder(sample)) {
    const bool is_thread = blocker_of(recording, sample) == Blocker::thread;
    text += fmt::format(", waiting for {} {}", is_thread ? "thread" : "process", *sample.waits_for);
  }
  if (const OpenMpWait wait = profile.paths[profile.path_of_sample[id]].wait; wait != OpenMpWait::none)
    text += fmt::format(", {}", to_string(wait));
  return text;
}

std::string state_text(const Profile& profile, Id sample) { return state_text(profile, sample, true); }

std::string samples_text(const Profile& profile, const std::vector<Id>& samples, std::size_t shown,
                         const SiteGroup& target, const TextStyle& style) {
  TextLines out(style, style.spill);
  shown = std::min(shown, samples.size());
  for (std::size_t index = 0; index < shown; ++index) {
    if (index > 0) out.line();
    print_sample(out, profile, samples[index], target);
    print_holders(out, profile, samples[index]);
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

}  // namespace stackshot
