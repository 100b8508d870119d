#pragma once

// The ranking folded to what a person can take in. Folding chooses rows and never changes a number.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/profile/ranking.hpp"
#include "stackshot/analysis/screen/finding.hpp"

namespace stackshot {

/// A named part of a row's samples. Its share is of the same total as the row's.
struct Part {
  std::string name;
  Share share;
  std::vector<Id> traces;   // Empty for a part that is some of a trace's samples,
  std::vector<Id> samples;  // which has these instead.
};

struct LibraryCall {
  Part first;                 // The first library function on the way in.
  std::optional<Part> inner;  // For a thin wrapper such as push_back, the real call that takes its time.
};

/// What is the same in most of a row's samples, such as `called with n=400` or `write of 1 byte to out.log`.
struct CommonFact {
  std::string text;         // Not yet printable().
  std::vector<Id> samples;  // Those that it is true of.
};

struct Caller {
  Id site = 0;
  Share share;  // The part of the row that it leads to.
};

struct ScreenRow {
  std::optional<Id> site;  // Where it has no line, it stands for its whole function.
  std::string label;       // The function's name, or what a row with no site is of.
  bool is_line = false;
  Share share;
  std::vector<Id> traces;
  /// The part of the row that no row inside it has. What is said under the row is of this part.
  Part rest;
  /// The calls that lead to nearly all of it, outermost first. Only the first of the user's rows, and of the
  /// libraries', has those that are on nearly every stack.
  std::vector<Id> callers;
  std::vector<Caller> forks;        // Its nearest callers, where there are several. The largest first.
  std::vector<Caller> outer_forks;  // Or else, for a line of the user's, where its callers first part.
  std::vector<LibraryCall> calls;   // The largest first.
  std::vector<Part> blocked;        // By system call and what it acts on, the largest first.
  std::size_t site_count = 0;       // For a cost that is spread thinly: over how many.
  std::optional<Spread> spread;
  Share reverse;               // The part of a Stan line's share that is its reverse pass.
  std::vector<Id> candidates;  // For an operator of the reverse pass: the sites that it may be of.
  Part page_faults;
  std::vector<CommonFact> facts;
  double waiters = 0;        // The threads that wait for it while it works, on average.
  bool has_speedup = false;  // Removing it would make the run 1/(1-share) times as fast.
};

/// Where threads wait for others of the job.
struct WaitRow {
  std::optional<Id> site;    // The user's innermost, or one that says what is waited for.
  std::string label;         // For OpenMP's waits, which have no site, and the GIL.
  std::optional<Id> holder;  // The site of the thread that they wait for, where that is mostly one.
  double threads = 0;        // On average.
  std::vector<Id> samples;
  std::optional<Spread> spread;
};

struct IdleRow {
  std::optional<Id> site;  // The innermost that says what the threads wait for.
  std::optional<Id> syscall;
  std::vector<Id> threads;
};

/// Each list is by decreasing share, and has no limit but that of evidence.
struct Screen {
  Overview overview;
  std::vector<Finding> findings;
  std::vector<ScreenRow> blocks;  // The parts of a Stan run, for a model without lines.
  std::vector<ScreenRow> own;
  std::vector<ScreenRow> libraries;
  bool libraries_first = false;
  std::vector<ScreenRow> callers;    // Rows whose time is mostly that of other rows.
  Part reverse_pass;                 // Stan's autodiff.
  std::vector<ScreenRow> operators;  // Of the reverse pass.
  std::vector<ScreenRow> kinds;      // Costs of one kind: allocation, locks, OpenMP's barriers and so on.
  std::vector<WaitRow> waits;        // Only by the wall clock, where it is parallel. The most threads first.
  std::vector<IdleRow> idle;
};

/// For a profile that ranks by site.
Screen fold_screen(const Profile& profile);
/// The screen's findings alone. None unless the profile ranks by site.
std::vector<Finding> findings_of(const Profile& profile, const Overview& overview);

/// The innermost own site, or failing that the innermost that is more than a way to wait.
std::optional<Id> telling_site(const Profile& profile, const Path& path);

std::vector<WaitRow> wait_rows(const Profile& profile);
std::vector<IdleRow> idle_rows(const Profile& profile);

}  // namespace stackshot
