#include "stackshot/analysis/query/owners.hpp"

#include <algorithm>
#include <map>

#include "stackshot/analysis/profile/ranking.hpp"

namespace stackshot {

std::vector<OwnerRow> rank_owners(const Profile& profile, Owner owner) {
  const Recording& recording = profile.recording;
  std::map<std::pair<Id, std::optional<Id>>, std::vector<Id>> owned;
  for (const Id id : profile.matched) {
    const Id thread = recording.samples[id].thread;
    owned[{recording.threads[thread].process, owner == Owner::thread ? std::optional(thread) : std::nullopt}]
        .push_back(id);
  }
  std::vector<OwnerRow> rows;
  for (const auto& [key, samples] : owned) {
    OwnerRow& row = rows.emplace_back(OwnerRow{key.first, key.second, profile.share_of_samples(samples)});
    row.samples = samples;
    for (const Id id : samples) row.seconds += profile.thread_time_of(id);
  }
  std::ranges::stable_sort(rows, {}, [](const OwnerRow& row) { return share_order(row.share); });
  return rows;
}

}  // namespace stackshot
