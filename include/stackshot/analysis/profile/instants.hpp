#pragma once

// Samples by instant. A job of many ranks has millions of instants, so nothing is stored for each.

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// The window, and the instant within it.
inline std::pair<Id, std::uint32_t> instant_of(const Recording& recording, Id sample) {
  return {recording.process_of(recording.samples[sample]).window, recording.samples[sample].instant};
}

/// Calls `visit` with each run of samples that have the same key.
template <typename Key, typename Visit>
void for_each_run(std::span<const Id> samples, Key key, Visit visit) {
  for (auto first = samples.begin(); first != samples.end();) {
    const auto own = key(*first);
    const auto end = std::find_if(first + 1, samples.end(), [&](Id id) { return key(id) != own; });
    visit(std::span<const Id>(first, end));
    first = end;
  }
}

/// Calls `visit` with the samples of each instant, in order of window and instant.
template <typename Visit>
void for_each_instant(const Recording& recording, std::span<const Id> samples, Visit visit) {
  const auto instant = [&](Id id) { return instant_of(recording, id); };
  if (std::ranges::is_sorted(samples, {}, instant)) return for_each_run(samples, instant, visit);
  std::vector<Id> sorted(samples.begin(), samples.end());
  std::ranges::stable_sort(sorted, {}, instant);
  for_each_run(sorted, instant, visit);
}

}  // namespace stackshot
