#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "parts.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/knowledge/signals.hpp"

namespace stackshot {

std::string dump_text(const Profile& profile, const TextStyle& style) {
  const Recording& recording = profile.recording;
  TextLines out(style, style.spill);
  std::set<Id> deadlocked;
  for (const std::vector<Id>& cycle : profile.model->deadlocks) {
    const Id process = recording.threads[recording.samples[cycle.front()].thread].process;
    out.paragraph(fmt::format("Deadlock in {}: {}.", processes_text(recording, {process}),
                              cycle_text(recording, cycle)),
                  Ink::warning);
    deadlocked.insert(cycle.begin(), cycle.end());
  }
  const std::vector<MergedStack> groups = merge_equal_stacks(profile, style.unfolded, deadlocked);
  const std::size_t shown = std::min(groups.size(), style.top.value_or(groups.size()));
  for (std::size_t index = 0; index < shown; ++index) {
    const auto& [group, differing, objects_differ] = groups[index];
    if (out.height() > 0) out.line();
    if (index > 0 && deadlocked.contains(groups[index - 1].group.sample) &&
        !deadlocked.contains(group.sample) && (index > 1 || deadlocked.size() == 1)) {
      out.line("Not in a deadlock's cycle:", Ink::warning);
      out.line();
    }
    const Process& process = recording.process_of(recording.samples[group.sample]);
    const std::string state = got_fatal_signal(recording, group.threads[0])
                                  ? "ended by " + signal_name(*process.exit->signal)
                                  : state_text(profile, group.sample, !objects_differ);
    out.paragraph(fmt::format("{}; {}", threads_text(recording, group.threads), state), Ink::strong);
    print_stack(out, profile, group.sample, {}, differing);
  }
  if (groups.empty() && !recording.samples.empty()) out.paragraph("No thread passes the options.");
  if (recording.samples.empty()) out.paragraph("No thread could be read.");
  if (shown < groups.size()) out.line(counted(groups.size() - shown, "more stack") + " left out", Ink::faint);
  print_lines(out, note_lines(recording.notes));
  return out.text();
}

}  // namespace stackshot
