#pragma once

// Which sites of several recordings are the same line, though an edit has moved them, and which lines are
// worth a row.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// A line of a function, in all of a template's instances, since a fix often changes their types. Code that
/// has no lines is taken by whole functions, and where those have no names and the builds differ, by modules.
struct Line {
  enum class Extent : std::uint8_t { site, function, module };

  std::vector<std::vector<Id>> sites;  // By profile, the commonest first. None where it is on no sample.
  Extent extent = Extent::site;

  /// The last profile that has it, which is the one to describe it by.
  std::size_t side() const;
  Id site() const { return sites[side()].front(); }
};

using Profiles = std::vector<const Profile*>;

/// Every site on a listed sample is in one line.
std::vector<Line> match_lines(const Profiles& profiles);

/// By profile, the traces that something is on, ascending.
using Presence = std::vector<std::vector<Id>>;

/// By line. The profiles may be other weighings of those that were matched.
std::vector<Presence> find_presence(const Profiles& profiles, const std::vector<Line>& lines);

/// What becomes of a line in a folded list.
struct Fold {
  bool has_row = false;
  std::optional<Id> inside;  // For a row of the user's: the library's line that has its time.
};

/// What a comparison adds to the folding of one recording.
struct FoldingEvidence {
  /// A line that is marked is never folded into one that is not.
  std::vector<bool> is_marked;
  /// Whether the traces that a caller and its callee have in common hold all that matters of both.
  std::function<bool(Id caller, Id callee, const Presence& common)> tell_the_same;
};

/// A caller and its callee are one row where each is on nearly all of the other's time. The row is the user's
/// line if there is one, then the line with the least other time, then the innermost. A line that is on
/// nearly every stack, and only leads to others, has none.
std::vector<Fold> fold_lines(const Profiles& profiles, const std::vector<Line>& lines,
                             const std::vector<Presence>& presence, const FoldingEvidence& evidence = {});

/// How people are told of a line. Not yet printable().
struct LineName {
  std::string place;     // FILE:LINE, or else its module.
  std::string function;  // May be empty.
  std::string source;    // Likewise.
  std::string brief;     // For a sentence.
  bool is_mine = false;
};

LineName name_line(const Profiles& profiles, const Line& line);

}  // namespace stackshot
