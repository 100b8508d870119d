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
/// For a site that has samples, and neither a share nor waiting.
inline constexpr std::string_view kOnlyDozes =
    "Threads are there only while the pace is set elsewhere. --idle counts their time.";

/// A part of the window, or of the samples, that could change a reader's mind.
inline constexpr double kMaterial = 0.1;

/// What was sampled, what to change, and all that bears on trusting that.
void print_header(TextLines& out, const Profile& profile, const Overview& overview,
                  const std::vector<Finding>& findings = {});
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
/// Names the measure, as in " of the wall clock".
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
/// A faint line that says how many rows did not fit.
void print_left_out(TextLines& out, std::size_t indent, std::size_t rows);
/// "allocation, over 30 sites: malloc 20%, free 10%"
std::string thin_cost_text(const ScreenRow& row, std::size_t room);
/// A second line tells of many ranks.
std::vector<std::string> spread_lines(const Spread& spread);

/// The object may differ between threads that are shown as one.
std::string state_text(const Profile& profile, Id id, bool with_object);

/// The threads that wait for others, to be shown beside shares of the wall clock.
class Waiting {
 public:
  static constexpr std::string_view kHeading = "  waiting";

  explicit Waiting(const Profile& shown);

  /// For a share of `profile`. These are blank where it has no sample.
  std::string column(const Share& share) const;
  std::string sentence(const Share& share) const;

  std::optional<Profile> profile;  // Nothing where no thread waits.

 private:
  double seconds_ = 0;
};

/// Lays out the place, function and source of some sites, so that their source lines up.
class SiteColumns {
 public:
  /// `room` is what is left of the line for the three.
  SiteColumns(const Profile& profile, const std::vector<Id>& sites, std::size_t room);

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
