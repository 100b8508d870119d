#pragma once

#include <optional>
#include <string>

#include "stackshot/support/writing_door.hpp"

namespace stackshot {

inline constexpr const char* kDefaultOutput = "%c-%p.shot";

struct NameFields {
  std::string command;
  int pid = 0;
  std::string host;
  std::optional<int> rank;
};

/// Fills in %c, %p, %h, %r and %%. Without %r, every rank but the first gets its number before the ending, so
/// that no two write the same file. Throws UsageError for any other %.
std::string expand_name(const std::string& pattern, const NameFields& fields);

/// The same, for saving. The default name and one with a rank's number added are our choice, not the user's.
OutputName output_name(const std::string& pattern, const NameFields& fields);

/// NAME.shot for the first window, NAME.2.shot for the second.
std::string window_name(const std::string& first, unsigned window);

/// NAME.pid42.shot, for a sampler that finds NAME.shot taken.
std::string name_for_sampler(const std::string& taken, int pid);

/// NAME.txt for NAME.shot.
std::string report_name(const std::string& recording);

/// Writes that file. Where that is anything but an unchanged report of ours, it takes another name
/// and says so.
void save_report(const std::string& recording, std::string report);

std::string taken_notice(const std::string& taken, const std::string& instead);

}  // namespace stackshot
