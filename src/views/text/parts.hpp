#pragma once

// Pieces that several text views print.

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot {

inline constexpr std::size_t kScreenHeight = 45;
/// Of a list of names, reasons or groups.
inline constexpr std::size_t kMostListed = 3;

/// What was sampled, and all that bears on trusting it.
void print_header(TextLines& out, const Profile& profile, const Overview& overview);
void print_lines(TextLines& out, const std::vector<HeaderLine>& lines);
/// What the sampling missed or disturbed, and how the command ended where that was badly.
std::vector<HeaderLine> run_warnings(const Profile& profile, const Overview& overview);
/// Where processor time went, if that is not where a reader would think.
std::vector<HeaderLine> usage_lines(const Overview& overview);
/// What follows a line break in a note is a command to copy.
std::vector<HeaderLine> note_lines(const std::vector<std::string>& notes);
/// For a view that shows these sites' source and has no header.
void warn_of_newer_source(TextLines& out, const Profile& profile, const std::vector<Id>& sites);
void print_idle(TextLines& out, const Profile& profile, const std::vector<IdleRow>& rows);

void print_plain_list(TextLines& out, const Profile& profile, const Profile& thread_time);
void print_owners(TextLines& out, const Profile& profile);
/// Without the `differing` innermost frames.
void print_stack(TextLines& out, const Profile& profile, Id sample, const SiteGroup& target,
                 std::size_t differing = 0);

bool is_parallel(const Profile& profile);
/// kShareHeading, or the same for the wall clock where threads work at once.
std::string share_heading(const Profile& profile);
/// " of the wall clock" where threads work at once.
std::string_view of_what(const Profile& profile);
/// "thread 43 pool of solver (pid 42)", "3 threads of sim (ranks 0-2)"
std::string threads_text(const Recording& recording, const std::vector<Id>& threads);
/// "12 waits for 13, which waits for 12"
std::string cycle_text(const Recording& recording, const std::vector<Id>& samples);
/// "solver (pid 42)", "sim (ranks 0-3)" or "cc1plus (12 processes), ld (pid 7)".
std::string processes_text(const Recording& recording, const std::vector<Id>& processes);
/// The first few, and how many more there are.
std::string some_of(std::vector<std::string> parts);
/// "58% (48-67)"
std::string share_text(const Share& share);
/// Names from the outside in. Where they do not fit, those in the middle go first.
std::string chain_text(std::vector<std::string> names, std::size_t room, bool has_gap = false);
/// A faint line that says how many rows did not fit.
void print_left_out(TextLines& out, std::size_t indent, std::size_t rows);
/// "allocation, over 30 sites: malloc 20, free 10"
std::string thin_cost_text(const ScreenRow& row, std::size_t room);
/// A second line tells of many ranks.
std::vector<std::string> spread_lines(const Spread& spread);

/// The object may differ between threads that are shown as one.
std::string state_text(const Profile& profile, Id id, bool with_object);

/// Lays out the place, function and source of some sites, so that their source lines up.
class SiteColumns {
 public:
  /// `room` is what is left of the line for the three.
  SiteColumns(const Profile& profile, const std::vector<Id>& sites, std::size_t room);

  /// For a table whose sites come from two profiles.
  void align_with(SiteColumns& other) { width_ = other.width_ = std::max(width_, other.width_); }

  /// Adds the site's columns to a line.
  std::vector<TextLines::Span> after(std::vector<TextLines::Span> start, Id site) const;

 private:
  std::size_t room_beside_source() const { return room_ * 9 / 20; }
  std::pair<std::string, std::string> place_and_name(const Site& site, std::size_t width) const;

  const Profile& profile_;
  std::size_t room_;
  std::size_t width_ = 0;     // Of place and name together, where source follows.
  std::set<Id> look_alikes_;  // Sites that would read the same with their names cut to that width.
};

}  // namespace stackshot
