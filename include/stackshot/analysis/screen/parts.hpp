#pragma once

// The sections of the first screen, and what they know in common about library code.

#include "stackshot/analysis/profile/speedups.hpp"
#include "stackshot/analysis/screen/places.hpp"
#include "stackshot/analysis/screen/screen.hpp"

#include "stackshot/knowledge/costs.hpp"
#include "stackshot/knowledge/libraries.hpp"

namespace stackshot {

/// A cost of this part of the time gets a sentence, and a detail of this part of a row gets a note.
inline constexpr double kNotablePart = 0.25;

/// A site seen once is no evidence, unless there is hardly any other.
bool is_seen_enough(const Profile& profile, const Share& share);

/// A share as a part of the matched time, which --focus may have made small.
double part_of_matched(const Profile& profile, const Share& share);

/// How many of the path's innermost frames are not the user's.
std::size_t library_depth(const Profile& profile, const Path& path);

/// The index of the frame where the library part of the path enters MPI.
std::optional<std::size_t> mpi_entry(const Profile& profile, const Path& path);

/// What starts a program or a thread.
bool is_startup(const Profile& profile, const Site& site);

bool is_named(const Profile& profile, const Site& site);

/// As fold_screen, but only the first `most` rows of each section say more than their site and share.
Screen fold_screen_for(const Profile& profile, std::size_t most);

ScreenRow labelled_row(std::string label, const Share& share, const std::vector<Id>& traces);

struct NamedCall {
  std::string name;
  std::string inner;  // The real call inside a thin wrapper, or empty.
};

/// What a place calls on one path.
std::optional<NamedCall> call_on(const Profile& profile, const Places& places, const Path& path, Id place);
/// What a place calls on these traces, the largest first.
std::vector<LibraryCall> library_calls(const Profile& profile, const Places& places, Id place,
                                       const std::vector<Id>& traces);
/// The places outside `place` on nearly all of these traces, outermost first: the user's, and for a library's
/// place those of the libraries that lead to it.
std::vector<Id> usual_callers(const Places& places, Id place, const std::vector<Id>& traces);

/// The functions of one kind of cost, such as allocation.
class CostFunctions {
 public:
  struct Payment {
    Id payer = 0;  // The site that asked for it.
    Id function = 0;
  };

  CostFunctions(const Profile& profile, const CostKind& kind);
  std::optional<Payment> payment_on(const Path& path) const;

 private:
  const Profile& profile_;
  std::vector<bool> is_of_kind_;  // By function. Empty where none is.
};

/// The site and label of the row for threads that wait on a path.
WaitRow wait_row_of(const Profile& profile, const Path& path);

std::vector<ScreenRow> cost_kinds(const Profile& profile);

/// One to three, the largest gain first. `table` is what the rule chose for the screen.
std::vector<Finding> choose_findings(const Profile& profile, const Overview& overview, const Places& places,
                                     const ChosenRows& table, const Speedups& speedups);
std::vector<Finding> cost_findings(const Profile& profile, const Places& places, const ChosenRows& table,
                                   const Speedups& speedups);

/// Fills in all that is said under the row, but its calls and callers.
void describe_row(const Profile& profile, const Speedups& speedups, ScreenRow& row);
/// The values, and the transfer, that most of a row's samples have in common.
std::vector<CommonFact> common_facts(const Profile& profile, const ScreenRow& row,
                                     const std::vector<Id>& samples);

}  // namespace stackshot
