#pragma once

// The settings of the page's filters for which the export prepares a screen.

#include <optional>
#include <string>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

struct Filter {
  std::string thread;     // A name or an id, as the page's menu has it.
  std::vector<int> tids;  // Of the threads that it names.
  std::optional<int> rank;
  std::optional<ThreadState> state;
  bool idle = false;
  bool thread_time = false;
  std::optional<double> from, to;

  /// As filterKey in share/report/choice.js spells it.
  std::string key() const;
  /// The export's own selection, and this on top of it.
  Selection narrow(Selection selection) const;
};

/// The first has no filter, and the second counts every sample. The rest are those that leave some of these
/// samples, the most useful first. Only a reader who drags picks an interval, so the ones here are windows
/// that overlap, one of which holds any interval and is at most four times as long.
std::vector<Filter> page_filters(const Profile& profile, const std::vector<Id>& samples, std::size_t most);

}  // namespace stackshot
