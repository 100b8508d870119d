#pragma once

// Tables of things that each have a `range` of addresses.

#include <algorithm>
#include <vector>

#include "stackshot/support/bytes.hpp"

namespace stackshot {

/// Of several that start together, the one that came first is found.
template <typename Entry>
void sort_by_range(std::vector<Entry>& table) {
  const auto start = [](const Entry& entry) { return entry.range.start; };
  std::ranges::stable_sort(table, {}, start);
  table.erase(std::ranges::unique(table, {}, start).begin(), table.end());
}

template <typename Entry>
const Entry* find_by_range(const std::vector<Entry>& table, Address address) {
  const auto after =
      std::ranges::upper_bound(table, address, {}, [](const Entry& entry) { return entry.range.start; });
  return after != table.begin() && std::prev(after)->range.contains(address) ? &*std::prev(after) : nullptr;
}

}  // namespace stackshot
