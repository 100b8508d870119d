#pragma once

// Which line made an entry of Stan's tape, as far as forward snapshots show it.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

struct EntryClass {
  std::string maker;  // The operator that makes such entries. Empty where many do.
  std::string call;   // The same for the classes that one call makes in a row, or empty.
};

struct EntryShape {
  Id type = 0;  // An index among the classes.
  std::int64_t stride = 0;

  bool operator==(const EntryShape&) const = default;
};

/// A point between two entries, with those before it, the nearest first.
struct TapeGap {
  std::uint64_t position = 0;
  std::vector<EntryShape> before;
};

/// A forward snapshot: a line was running these operators when the tape ended at this gap.
struct TapeMark {
  TapeGap gap;
  Id line = 0;
  std::set<std::string> operators;
};

struct TapeVerdict {
  std::optional<Id> line;
  std::vector<Id> candidates;  // Where the line is not settled.
  bool is_unseen = false;      // No mark speaks of the entry, so its line may be one that has none.
};

class TapeMap {
 public:
  /// The classes outlive the map.
  TapeMap(const std::vector<EntryClass>& classes, std::vector<TapeMark> marks);

  /// For the entry after a gap. `next` is the class of the entry after that one.
  TapeVerdict line_of(const TapeGap& gap, EntryShape entry, std::optional<Id> next) const;

 private:
  struct Vote;

  bool runs_maker(const TapeMark& mark, Id type) const;
  const std::vector<const TapeMark*>& marks_making(Id type) const;
  std::vector<Vote> votes_for(const TapeGap& gap, EntryShape entry, std::optional<Id> next) const;
  static TapeVerdict count(std::vector<Vote> votes, std::uint64_t position);

  const std::vector<EntryClass>* classes_;
  std::vector<TapeMark> marks_;
  std::map<Id, std::pair<std::uint64_t, std::uint64_t>> extents_;  // Each line's first and last position.
  mutable std::map<std::string, std::vector<const TapeMark*>> by_maker_;
};

}  // namespace stackshot
