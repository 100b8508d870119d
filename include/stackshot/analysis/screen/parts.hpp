#pragma once

// The sections of the first screen, and what they know in common about library code.

#include "stackshot/analysis/screen/screen.hpp"

#include "stackshot/knowledge/libraries.hpp"

namespace stackshot {

/// A site on this much of the matched time is on "nearly every" stack.
inline constexpr double kNearlyAll = 0.95;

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

/// Fills `trunk`, `trunk_is_on_all` and `own`.
void fold_own_code(const Profile& profile, Screen& screen);
std::vector<LibraryCall> library_calls(const Profile& profile, Id site, const std::vector<Id>& traces);

/// Fills `reverse_pass` and `operators`, and gives the traces that they cover.
std::vector<Id> fold_reverse_pass(const Profile& profile, Screen& screen);

/// `explained` are traces that another section shows.
std::vector<ScreenRow> library_rows(const Profile& profile, const Screen& screen,
                                    const std::vector<Id>& explained);

std::vector<ScreenRow> cost_kinds(const Profile& profile);

/// Fills in all that is said under the rows, but their calls.
void describe_rows(const Profile& profile, const std::vector<ScreenRow*>& rows);
/// The values, and the transfer, that most of a row's samples have in common.
std::vector<Finding> findings_of(const Profile& profile, const ScreenRow& row,
                                 const std::vector<Id>& samples);

}  // namespace stackshot
