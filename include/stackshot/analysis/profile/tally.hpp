#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "stackshot/analysis/profile/ranking.hpp"

namespace stackshot {

/// Collects the traces that each key is on, each once. Traces must come in ascending order.
template <typename Key>
class Tally {
 public:
  struct Entry {
    Key key;
    Share share;
    std::vector<Id> traces;
  };

  void add(const Key& key, Id trace) {
    std::vector<Id>& traces = traces_[key];
    if (traces.empty() || traces.back() != trace) traces.push_back(trace);
  }

  /// By decreasing share.
  std::vector<Entry> ranked(const Profile& profile) const {
    std::vector<Entry> entries;
    entries.reserve(traces_.size());
    for (const auto& [key, traces] : traces_) entries.push_back({key, profile.share_of(traces), traces});
    std::ranges::stable_sort(entries, {}, [](const Entry& entry) { return share_order(entry.share); });
    return entries;
  }

 private:
  std::map<Key, std::vector<Id>> traces_;
};

}  // namespace stackshot
