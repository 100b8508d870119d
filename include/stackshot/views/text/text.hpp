#pragma once

// The views for a terminal.

#include <cstdint>
#include <string>
#include <vector>

#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/query/lookup.hpp"
#include "stackshot/analysis/query/owners.hpp"
#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {

// The views take profiles as `analyze` gives them, and show them as `as_shown` does.

/// The first screen, or the plain list. `arguments` are the shell words with which a suggested command
/// reads the same samples; with none, no command is suggested.
std::string report_text(const Profile& profile, const TextStyle& style, const std::string& arguments);

struct SectionTitles {
  std::string own;
  std::string operators;
  std::string libraries;
  std::string kinds;
  std::string blocks;
  std::string waits;
  std::string callers;
};

SectionTitles section_titles(const Profile& profile, const Screen& screen);

// The page says these things in the same words. None is printable() yet.

struct HeaderLine {
  /// A detail changes nothing that a reader should believe, so only --all shows it.
  enum class Kind : std::uint8_t { plain, warning, command, detail };

  std::string text;
  Kind kind = Kind::warning;
};

/// All of the header but its summary, the findings, the focus and the warning of thin evidence.
std::vector<HeaderLine> header_lines(const Profile& profile, const Overview& overview);

/// The lines under a row, each made to fit `room` columns where it can be.
std::vector<std::string> row_notes(const Profile& profile, const ScreenRow& row, std::size_t room,
                                   std::size_t lines_of_callers = 1);
std::vector<std::string> wait_notes(const Profile& profile, const WaitRow& row);

std::string speedup_text(double share);
std::string idle_text(const Profile& profile, const IdleRow& row);
/// "blocked in read of 8 bytes from /data/x", "blocked in futex, waiting for thread 123"
std::string state_text(const Profile& profile, Id sample);
/// A thread, or a process with as much of its command line as fits.
std::string owner_label(const Recording& recording, const OwnerRow& row, std::size_t room);

/// The first `shown` of the samples as whole stacks, and the ids of some others. `target` may have no sites.
std::string samples_text(const Profile& profile, const std::vector<Id>& samples, std::size_t shown,
                         const SiteGroup& target, const TextStyle& style);

std::string dump_text(const Profile& profile, const TextStyle& style);

std::string callers_text(const Profile& given, const SiteGroup& target, const TextStyle& style);

std::string annotation_text(const Profile& given, const SiteGroup& target, const TextStyle& style);

}  // namespace stackshot
