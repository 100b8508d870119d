#include "stackshot/process/live/cgroup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kLargestAccount = 1 << 16;

}  // namespace

std::vector<std::string> processor_account_files(std::string_view cgroups, const std::string& mount) {
  std::vector<std::string> files;
  for (const std::string_view line : split_lines(cgroups)) {
    const std::vector<std::string_view> parts = split(line, ':');
    if (parts.size() < 3) continue;
    // Version 2 has one tree, and names no controller.
    const std::string_view controllers = parts[1];
    if (!controllers.empty() && std::ranges::count(split(controllers, ','), "cpu") == 0) continue;
    std::string_view group = line.substr(parts[0].size() + controllers.size() + 2);
    for (group = group == "/" ? "" : group;; group = group.substr(0, group.rfind('/'))) {
      files.push_back(fmt::format("{}{}{}/cpu.stat", mount, controllers.empty() ? "" : "/cpu", group));
      if (!group.starts_with('/')) break;
    }
  }
  return files;
}

Duration parse_throttled(std::string_view text) {
  for (const std::string_view line : split_lines(text)) {
    const std::vector<std::string_view> words = split(line, ' ');
    const auto number = parse_integer<std::int64_t>(words.back()).value_or(0);
    if (words[0] == "throttled_usec") return from_seconds(static_cast<double>(number) * 1e-6);
    if (words[0] == "throttled_time") return std::chrono::nanoseconds(number);
  }
  return {};
}

ThrottleMeter::ThrottleMeter(const LiveProcess& process) {
  for (std::string& file : processor_account_files(process.read("cgroup").value_or(""), "/sys/fs/cgroup")) {
    if (const auto text = read_file(file, kLargestAccount))
      levels_.push_back({std::move(file), parse_throttled(*text)});
  }
}

Duration ThrottleMeter::throttled() const {
  Duration most{};
  for (const Level& level : levels_) {
    most =
        std::max(most, parse_throttled(read_file(level.file, kLargestAccount).value_or("")) - level.at_start);
  }
  return most;
}

}  // namespace stackshot
