#include "stackshot/process/live/cgroup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kLargestAccount = 1 << 16;

std::string limit_beside(const std::string& account) {
  const auto read = [&](const char* name) {
    return std::string(
        trim(read_file(account.substr(0, account.rfind('/') + 1) + name, kLargestAccount).value_or("")));
  };
  const std::string limit = read("cpu.max");
  return limit.empty() ? read("cpu.cfs_quota_us") + " " + read("cpu.cfs_period_us") : limit;
}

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

Throttling parse_throttling(std::string_view text) {
  Throttling throttling;
  for (const std::string_view line : split_lines(text)) {
    const std::vector<std::string_view> words = split(line, ' ');
    const auto number = parse_integer<std::int64_t>(words.back()).value_or(0);
    if (words[0] == "nr_throttled") throttling.periods = number;
    if (words[0] == "throttled_usec") throttling.time = from_seconds(static_cast<double>(number) * 1e-6);
    if (words[0] == "throttled_time") throttling.time = std::chrono::nanoseconds(number);
  }
  return throttling;
}

// In such a period, each busy processor either spends the quota or is held. That tells how many there were.
Duration held_back(const Throttling& throttling, std::string_view limit) {
  const std::vector<std::string_view> words = split(trim(limit), ' ');
  const auto all_periods = [&](std::string_view microseconds) {
    return static_cast<double>(parse_integer<std::int64_t>(microseconds).value_or(0)) * 1e-6 *
           static_cast<double>(throttling.periods);
  };
  const double held = to_seconds(throttling.time);
  const double span = all_periods(words.back());
  return span > 0 ? from_seconds(held / std::max(1.0, (held + all_periods(words[0])) / span))
                  : throttling.time;
}

ThrottleMeter::ThrottleMeter(const LiveProcess& process) {
  for (std::string& file : processor_account_files(process.read("cgroup").value_or(""), "/sys/fs/cgroup")) {
    if (const auto text = read_file(file, kLargestAccount))
      levels_.push_back({std::move(file), parse_throttling(*text)});
  }
}

Duration ThrottleMeter::throttled() const {
  Duration most{};
  for (const Level& level : levels_) {
    const Throttling now = parse_throttling(read_file(level.file, kLargestAccount).value_or(""));
    const Throttling since{now.periods - level.at_start.periods, now.time - level.at_start.time};
    if (since.time > Duration()) most = std::max(most, held_back(since, limit_beside(level.file)));
  }
  return most;
}

}  // namespace stackshot
