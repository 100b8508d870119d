#include "stackshot/views/text/memory.hpp"

#include <fmt/format.h>

#include "parts.hpp"

namespace stackshot {

std::string memory_text(std::uint64_t bytes) {
  const double megabytes = double(bytes) / 1e6;
  if (megabytes < 999.5) return fmt::format("{:.0f} MB", megabytes);
  return megabytes < 999'950 ? fmt::format("{:.1f} GB", megabytes / 1e3)
                             : fmt::format("{:.2f} TB", megabytes / 1e6);
}

std::optional<std::string> peak_memory_text(const Profile& profile, const MemoryGrowth& growth) {
  const Recording& recording = profile.recording;
  const std::optional<Id> largest = largest_process(recording);
  if (!largest) return std::nullopt;
  const bool is_alone = recording.processes.size() == 1;
  std::string text =
      fmt::format("Peak memory: {}{}.", memory_text(*recording.processes[*largest].peak_memory),
                  is_alone ? "" : " in the largest process, " + processes_text(recording, {*largest}));
  if (!growth.chief) return text;
  const Site& site = profile.sites[*growth.chief];
  return fmt::format("{} {} grew by {} under {}.", text, is_alone ? "It" : "A process",
                     memory_text(growth.by_site[*growth.chief]),
                     site.file ? profile.place_of(site) : std::string(profile.name_of(site)));
}

std::optional<std::string> memory_note(const MemoryGrowth& growth, Id site) {
  if (!growth.is_notable(site)) return std::nullopt;
  return fmt::format("memory grew by {} under this line", memory_text(growth.by_site[site]));
}

}  // namespace stackshot
