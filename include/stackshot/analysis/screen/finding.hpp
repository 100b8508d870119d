#pragma once

// The sentences above the table: what to change, and why.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

enum class FindingKind : std::uint8_t {
  cost,  // The line to change.
  unoptimized,
  bound,
  oversubscribed,
  serial,
  imbalance,
  hang,
  deadlock,
  slow_library,
  garbage_collection,
  swapping,
  known_cause,
};

/// As JSON spells it.
std::string_view to_string(FindingKind kind);

struct Finding {
  FindingKind kind = FindingKind::cost;
  std::string text;  // Whole sentences, with the remedy. Not yet printable().
  /// The part of the run that the remedy would save, from 0 to 1. The largest comes first, and at an equal
  /// gain a cause comes before the cost that it explains.
  double gain = 0;
  std::optional<Share> share;
  std::optional<Id> site;
  std::optional<Id> repeated_at;  // The outermost site above `site` whose call is proven to be made again.
  std::vector<Id> samples;        // Those that `share` counts, ascending.
};

}  // namespace stackshot
