#include "stackshot/analysis/diagnosis/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "parts.hpp"
#include "stackshot/analysis/names/wording.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/knowledge/libraries.hpp"

namespace stackshot {

std::optional<Finding> finding_on(const Profile& profile, FindingKind kind, std::vector<Id> samples) {
  if (samples.empty()) return std::nullopt;
  std::ranges::sort(samples);
  const Share share = profile.share_of_samples(samples);
  if (!is_worth_naming(share)) return std::nullopt;
  return Finding{.kind = kind,
                 .gain = share.value,
                 .share = share,
                 .site = commonest_site(profile, samples),
                 .samples = std::move(samples)};
}

std::optional<Id> own_site_of(const Profile& profile, const Path& path, std::size_t level) {
  for (; level < path.sites.size(); ++level) {
    if (profile.sites[path.sites[level]].mine) return path.sites[level];
  }
  return std::nullopt;
}

std::optional<Id> commonest_site(const Profile& profile, const std::vector<Id>& samples) {
  std::vector<std::size_t> hits(profile.paths.size());
  for (const Id sample : samples) ++hits[profile.path_of_sample[sample]];
  std::map<Id, std::size_t> sites;
  for (Id id = 0; id < hits.size(); ++id) {
    const Path& path = profile.paths[id];
    if (hits[id] > 0 && !path.sites.empty())
      sites[own_site_of(profile, path).value_or(path.sites[0])] += hits[id];
  }
  if (sites.empty()) return std::nullopt;
  return heaviest(sites);
}

bool is_of_program(const Profile& profile, Id frame) {
  if (profile.own_frames[frame]) return true;
  const Frame& place = profile.recording.frames[frame];
  const Module& module = profile.recording.module_of(place);
  if (!module.is_program || module.has_lines || place.role != FrameRole::plain || is_interpreter(module))
    return false;
  const std::string& name = profile.names[place.function].plain;
  return !is_startup_function(name) && !is_template_library(name);
}

std::string thread_words(const Recording& recording, Id thread) {
  const Thread& one = recording.threads[thread];
  const Process& process = recording.processes[one.process];
  if (process.rank && is_main_thread(recording, thread)) return fmt::format("rank {}", *process.rank);
  const bool has_name = !one.name.empty() && !process.command.starts_with(one.name);
  return fmt::format("thread {}{}{}", one.tid, has_name ? " (" + short_text(one.name) + ")" : "",
                     process.rank ? fmt::format(" of rank {}", *process.rank) : "");
}

std::string site_words(const Profile& profile, Id site) {
  const Site& place = profile.sites[site];
  return short_text(place.file ? profile.place_of(place) : std::string(profile.name_of(place)));
}

std::string time_words(const Share& share) { return fmt::format("{}% of the time", points(share.value)); }

std::vector<Finding> diagnose(const Profile& shown, const Overview& overview) {
  std::vector<Finding> findings;
  find_standstill(shown, overview, findings);
  if (!findings.empty()) return findings;
  find_idle_workers(shown, findings);
  find_slow_builds(shown, findings);
  find_slow_libraries(shown, findings);
  find_garbage_collection(shown, findings);
  find_swapping(shown, findings);
  find_crowding(shown, findings);
  find_known_causes(shown, findings);
  return findings;
}

}  // namespace stackshot
