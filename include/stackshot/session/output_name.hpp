#pragma once

#include <optional>
#include <string>

namespace stackshot {

struct NameFields {
  std::string command;
  int pid = 0;
  std::string host;
  std::optional<int> rank;
};

/// Fills in %c, %p, %h, %r and %%. Without %r, every rank but the first gets its number before the ending, so
/// that no two write the same file. Throws UsageError for any other %.
std::string expand_name(const std::string& pattern, const NameFields& fields);

/// NAME.shot for the first window, NAME.2.shot for the second.
std::string window_name(const std::string& first, unsigned window);

/// NAME.pid42.shot, for a sampler that finds NAME.shot taken.
std::string name_for_sampler(const std::string& taken, int pid);

/// NAME.txt for NAME.shot.
std::string report_name(const std::string& recording);

}  // namespace stackshot
