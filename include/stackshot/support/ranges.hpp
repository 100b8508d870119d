#pragma once

// Tables of things that each have a `range` of addresses.

#include <algorithm>
#include <utility>
#include <vector>

#include "stackshot/support/bytes.hpp"

namespace stackshot {

/// Sorts, and cuts ranges so that none overlap. Where one lies inside another the inner one is found, and of
/// several that start together, the one that came first.
template <typename Entry>
void sort_by_range(std::vector<Entry>& table) {
  const auto start = [](const Entry& entry) { return entry.range.start; };
  std::ranges::stable_sort(table, {}, start);
  std::vector<Entry> flat;
  std::vector<Entry> open;  // Those that have begun, the latest last.
  Address done = 0;
  const auto flatten_up_to = [&](Address limit) {
    while (!open.empty() && done < limit) {
      const Address end = std::min(open.back().range.end, limit);
      if (done < end) flat.emplace_back(open.back()).range = {std::exchange(done, end), end};
      if (open.back().range.end <= limit) open.pop_back();
    }
    done = limit;
  };
  for (const Entry& entry : table) {
    flatten_up_to(entry.range.start);
    auto place = open.end();
    while (place != open.begin() && start(*std::prev(place)) == start(entry) &&
           std::prev(place)->range.end < entry.range.end)
      --place;
    if (place == open.begin() || start(*std::prev(place)) != start(entry)) open.insert(place, entry);
  }
  flatten_up_to(UINT64_MAX);
  table = std::move(flat);
}

template <typename Entry>
const Entry* find_by_range(const std::vector<Entry>& table, Address address) {
  const auto after =
      std::ranges::upper_bound(table, address, {}, [](const Entry& entry) { return entry.range.start; });
  return after != table.begin() && std::prev(after)->range.contains(address) ? &*std::prev(after) : nullptr;
}

}  // namespace stackshot
