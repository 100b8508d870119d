#include "stackshot/session/output_name.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/recording/file.hpp"
#include "stackshot/recording/names.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/pattern.hpp"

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

bool is_json_report(std::string_view text) {
  static const Pattern start(R"(^\{"version":\d+,"instants":\d+,)");
  return start.matches(text) && text.ends_with("}\n");
}

/// Its checksum tells our report from one to which the user has added notes.
std::string last_line_for(std::string_view report) {
  return fmt::format("\nUnless you edit this file, the next report of its name replaces it. [{:08x}]\n",
                     checksum(report));
}

bool is_unchanged_report(int file) {
  const std::string text = read_all(file, std::size_t{1} << 30).value_or("");
  const std::size_t end = text.size() - std::min(text.size(), last_line_for("").size());
  return is_json_report(text) || text.ends_with(last_line_for(std::string_view(text).substr(0, end)));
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

OutputName output_name(const std::string& pattern, const NameFields& fields) {
  std::string name = expand_name(pattern, fields);
  // With %r after it, no number is added.
  const bool is_as_typed = pattern != kDefaultOutput && expand_name(pattern + "%r", fields) ==
                                                            name + std::to_string(fields.rank.value_or(0));
  return is_as_typed ? OutputName(std::move(name)) : chosen_recording_name(std::move(name));
}

std::string window_name(const std::string& first, unsigned window) {
  return window == 1 || first == "/dev/null" ? first : with_part(first, std::to_string(window));
}

std::string name_for_sampler(const std::string& taken, int pid) {
  return with_part(taken, fmt::format("pid{}", pid));
}

std::string report_name(const std::string& recording) { return fmt::format("{}.txt", stem(recording)); }

void save_report(const std::string& recording, std::string report) {
  const std::string usual = report_name(recording);
  const OutputName name = free_name({usual, is_unchanged_report});
  if (!is_json_report(report)) report += last_line_for(report);
  write_atomically(name, report);
  if (name.path != usual) tell(taken_notice(usual, name.path));
}

std::string taken_notice(const std::string& taken, const std::string& instead) {
  return fmt::format("{} is not a file that stackshot wrote for you, so {} is written instead", taken,
                     instead);
}

}  // namespace stackshot
