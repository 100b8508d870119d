#include "stackshot/views/formats/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/query/flame_tree.hpp"
#include "stackshot/knowledge/signals.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {

std::string bounded_name(const Profile& profile, std::string_view name) {
  constexpr std::size_t kMostBytes = 400;
  constexpr std::size_t kMostBytesInFull = 4000;
  constexpr unsigned kContinuationMask = 0xc0;
  std::size_t end = profile.selection.full_names ? kMostBytesInFull : kMostBytes;
  if (name.size() <= end) return printable(name);
  while (end > 0 && (static_cast<unsigned char>(name[end]) & kContinuationMask) == 0x80) --end;
  return fmt::format("{}...#{:08x}", printable(name.substr(0, end)), checksum(name));
}

std::string site_label(const Profile& profile, Id site) {
  constexpr std::array kMarks = {"[missing frames]", "[reverse pass]", "[repeated frames]",
                                 "[frames left out]"};
  if (is_mark(site)) return kMarks.at(kMissingFrames - site);
  const std::string name = bounded_name(profile, profile.name_of(profile.sites[site]));
  const std::string place = bounded_name(profile, profile.place_of(profile.sites[site]));
  return name == place ? place : fmt::format("{} ({})", name, place);
}

std::string thread_label(const Recording& recording, Id thread) {
  const Thread& entry = recording.threads[thread];
  const std::optional<int> rank = recording.processes[entry.process].rank;
  return fmt::format("{}{} ({})", rank ? fmt::format("rank {}: ", *rank) : "", printable(entry.name),
                     entry.tid);
}

Id owner_of(const Recording& recording, Id thread, Owner owner) {
  return owner == Owner::thread ? thread : recording.threads[thread].process;
}

std::string owner_name(const Recording& recording, Id thread, Owner owner) {
  constexpr std::size_t kRoom = 160;
  const OwnerRow row{recording.threads[thread].process,
                     owner == Owner::thread ? std::optional(thread) : std::nullopt};
  return clip(owner_label(recording, row, kRoom), kRoom);
}

std::string profile_title(const Profile& profile) {
  constexpr std::size_t kMostNames = 3;
  const Recording& recording = profile.recording;
  std::map<std::string, std::size_t> hits;
  for (const Id sample : profile.counted) ++hits[recording.process_of(recording.samples[sample]).command];
  std::vector<std::string> names;
  names.reserve(hits.size());
  for (const auto& [name, count] : hits) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) { return hits.at(name); });
  if (names.size() > kMostNames) {
    names.resize(kMostNames);
    names.emplace_back("...");
  }
  if (names.empty() && !recording.processes.empty()) names.push_back(recording.processes[0].command);
  return bounded_name(profile, joined(names, ", "));
}

std::string profile_caption(const Profile& profile) {
  const Overview overview = overview_of(profile);
  std::string text =
      fmt::format("{}: {} over {}, {}", profile_title(profile), counted(profile.counted.size(), "sample"),
                  duration_text(overview.window.duration), counted(overview.threads, "thread"));
  if (overview.idle_threads > 0) text += fmt::format(", {} idle left out", overview.idle_threads);
  if (overview.cut > 0) text += fmt::format(", {} cut", counted(overview.cut, "stack"));
  if (!profile.selection.focus.empty()) text += fmt::format("; {}% in focus", points(profile.focus.value));
  if (profile.wall && profile.wall->is_parallel) text += "; shares are of the wall clock";
  for (const Id id : overview.bad_ends) {
    const Process& process = profile.recording.processes[id];
    if (process.exit && process.exit->signal)
      return fmt::format("{}; {} ended by {}", text, bounded_name(profile, process.command),
                         signal_name(*process.exit->signal));
  }
  return text;
}

}  // namespace stackshot
