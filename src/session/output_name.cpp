#include "stackshot/session/output_name.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/recording/names.hpp"
#include "stackshot/support/error.hpp"

namespace stackshot {
namespace {

std::string_view stem(std::string_view name) {
  return name.substr(0, name.size() - recording_ending(name).size());
}

std::string with_part(std::string_view name, std::string_view part) {
  return fmt::format("{}.{}{}", stem(name), part, name.substr(stem(name).size()));
}

/// A process chooses its own name, which must not choose our folder, hide the file or read as an option.
std::string as_file_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char byte) { return byte == '/' || byte < ' '; }, '_');
  if (name.starts_with('.') || name.starts_with('-')) name[0] = '_';
  return name;
}

}  // namespace

std::string expand_name(const std::string& pattern, const NameFields& fields) {
  if (pattern == "-")
    throw UsageError("--output cannot be '-'", "Name a file: standard output has the report.");
  std::string name;
  bool has_rank = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%') {
      name += pattern[at];
      continue;
    }
    switch (pattern[++at]) {
      case 'c':
        name += as_file_name(fields.command);
        break;
      case 'p':
        name += std::to_string(fields.pid);
        break;
      case 'h':
        name += as_file_name(fields.host);
        break;
      case 'r':
        name += std::to_string(fields.rank.value_or(0));
        has_rank = true;
        break;
      case '%':
        name += '%';
        break;
      default:
        throw UsageError(fmt::format("--output cannot be '{}'", pattern),
                         "After % write c (command), p (PID), h (host), r (MPI rank) or another %.");
    }
  }
  const bool may_clash = !has_rank && fields.rank.value_or(0) != 0 && name != "/dev/null";
  return may_clash ? with_part(name, fmt::format("rank{}", *fields.rank)) : name;
}

std::string window_name(const std::string& first, unsigned window) {
  return window == 1 || first == "/dev/null" ? first : with_part(first, std::to_string(window));
}

std::string name_for_sampler(const std::string& taken, int pid) {
  return with_part(taken, fmt::format("pid{}", pid));
}

std::string report_name(const std::string& recording) { return fmt::format("{}.txt", stem(recording)); }

}  // namespace stackshot
