#pragma once

// Pieces that several text views print.

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {

inline constexpr std::size_t kScreenHeight = 45;

/// What was sampled, and all that bears on trusting it.
void print_header(TextLines& out, const Profile& profile, const Overview& overview);
/// For a view that shows these sites' source and has no header.
void warn_of_newer_source(TextLines& out, const Profile& profile, const std::vector<Id>& sites);
void print_idle(TextLines& out, const Profile& profile, const std::vector<IdleRow>& rows);

/// "solver (pid 42)", "sim (ranks 0-3)" or "cc1plus (12 processes), ld (pid 7)".
std::string processes_text(const Recording& recording, const std::vector<Id>& processes);
/// The first few, and how many more there are.
std::string some_of(std::vector<std::string> parts);
/// "58% (48-67)"
std::string share_text(const Share& share);
/// A faint line that says how many rows did not fit.
void print_left_out(TextLines& out, std::size_t indent, std::size_t rows);
std::string spread_text(const Spread& spread);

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
