#pragma once

// The one rule for the rows. The page has a copy, so it depends on nothing but its arguments.
//
// A place is a line, or a whole function where there are no lines. It is large where it is on `least_part`
// of the time. A stack belongs to the innermost large place of the user's, and also to the innermost large
// place of a library inside all of the user's. A stack with neither belongs to its innermost large helper.
// A place gets a row where a tenth of its share belongs to it.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

inline constexpr double kNearlyAll = 0.9;
/// The `least_part` of the table. It is two samples of the usual hundred.
inline constexpr double kLeastRow = 0.02;

enum class PlaceClass : std::uint8_t {
  own,
  library,
  helper,  // Its time is its caller's: a language's runtime, a template, a PLT stub, or code with no name.
};

/// The counted samples that have one stack.
struct CountedStack {
  std::vector<Id> places;  // Innermost first, each once.
  std::size_t hidden = 0;  // So many of the first are of no use to a reader, unless they are the user's.
  std::size_t hits = 0;
  double weight = 0;
};

struct ChosenRow {
  Id place = 0;
  std::vector<Id> stacks;  // Those that belong to it, ascending.
  /// Their weight. A line of the user's that is on nearly every stack only hands the job over, so this lacks
  /// what it leaves to a library. Such a line keeps a row, among the callers, if half of its share belongs to
  /// it.
  double weight = 0;
};

/// Each list is by decreasing share, then by place.
struct ChosenRows {
  std::vector<ChosenRow> own;
  std::vector<ChosenRow> libraries;
  std::vector<ChosenRow> callers;   // Those of either kind whose `weight` is less than half of their share.
  bool libraries_first = false;     // Their first row is larger than the user's.
  std::vector<bool> is_everywhere;  // By place: it is on nearly every stack.
};

/// `classes` is by place. A place that is seen once is no evidence, unless there is hardly any other.
ChosenRows choose_rows(std::span<const CountedStack> stacks, std::span<const PlaceClass> classes,
                       double least_part);

}  // namespace stackshot
