#include "stackshot/process/live/procfs.hpp"

#include <sys/sysmacros.h>

#include <algorithm>

#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

// From the kernel's include/linux/sched.h.
constexpr std::uint64_t kKernelThreadFlag = 0x200000;
constexpr std::uint64_t kDyingFlags = 0x4 | 0x200 | 0x400;  // PF_EXITING, PF_DUMPCORE, PF_SIGNALED

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view word = text.substr(0, text.find(separator));
  text = slice(text, word.size() + 1);
  return word;
}

std::string mapped_path(std::string_view text) {
  constexpr std::string_view kDeleted = " (deleted)";
  constexpr std::string_view kNewline = "\\012";  // The one byte that the kernel escapes here.
  text = slice(text, text.find_first_not_of(' '));
  if (text.ends_with(kDeleted)) text.remove_suffix(kDeleted.size());
  std::string path(text);
  for (std::size_t at = 0; (at = path.find(kNewline, at)) != std::string::npos;)
    path.erase(at + 1, kNewline.size() - 1)[at] = '\n';
  return path;
}

std::optional<Mapping> parse_mapping(std::string_view line) {
  const auto start = parse_integer<Address>(take_until(line, '-'), 16);
  const auto end = parse_integer<Address>(take_until(line, ' '), 16);
  const std::string_view permissions = take_until(line, ' ');
  const auto offset = parse_integer<std::uint64_t>(take_until(line, ' '), 16);
  const auto major = parse_integer<unsigned>(take_until(line, ':'), 16);
  const auto minor = parse_integer<unsigned>(take_until(line, ' '), 16);
  const auto inode = parse_integer<ino_t>(take_until(line, ' '));
  if (!start || !end || *start >= *end || permissions.size() != 4 || !offset || !major || !minor || !inode)
    return {};
  const bool executable = permissions[2] == 'x';
  if (permissions[0] != 'r' && !executable) return {};
  return Mapping{{*start, *end}, executable, *offset, makedev(*major, *minor), *inode, mapped_path(line)};
}

}  // namespace

std::vector<Mapping> parse_mappings(std::string_view text) {
  std::vector<Mapping> mappings;
  while (!text.empty()) {
    auto mapping = parse_mapping(take_until(text, '\n'));
    if (!mapping) continue;
    // The file is not read in one step, so a range that changed meanwhile can come twice. The later holds.
    while (!mappings.empty() && mappings.back().range.end > mapping->range.start) mappings.pop_back();
    mappings.push_back(std::move(*mapping));
  }
  return mappings;
}

std::optional<Activity> parse_activity(std::string_view text) {
  text = trim(text);
  if (text == "running") return Activity{.running = true};
  const auto number = parse_integer<long>(take_until(text, ' '));
  if (!number) return std::nullopt;
  bool sound = true;
  const auto next_hex = [&] {
    const auto value = parse_integer<Address>(slice(take_until(text, ' '), 2), 16);
    sound = sound && value;
    return value.value_or(0);
  };
  Activity activity;
  if (*number >= 0) {
    activity.call = arch::Syscall{*number};
    std::ranges::generate(activity.call->arguments, next_hex);
  }
  activity.sp = next_hex();
  activity.pc = next_hex();
  return sound ? std::optional(activity) : std::nullopt;
}

std::optional<TaskStat> parse_stat(std::string_view text) {
  // The name may hold spaces and brackets of its own.
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  const std::vector<std::string_view> fields = split(slice(text, close + 2), ' ');
  const auto numbered = [&](std::size_t number_in_manual) {
    return number_in_manual - 3 < fields.size() ? fields[number_in_manual - 3] : "";
  };
  const auto count = [&](std::size_t number_in_manual) {
    return parse_integer<std::uint64_t>(numbered(number_in_manual)).value_or(0);
  };
  if (fields.size() < 26 || numbered(3).empty()) return std::nullopt;
  return TaskStat{.name = std::string(text.substr(open + 1, close - open - 1)),
                  .state = numbered(3)[0],
                  .parent = parse_integer<pid_t>(numbered(4)).value_or(0),
                  .is_kernel_thread = (count(9) & kKernelThreadFlag) != 0,
                  .initial_sp = count(28),
                  .processor = parse_integer<int>(numbered(39)).value_or(-1),
                  .is_dying = (count(9) & kDyingFlags) != 0,
                  .page_faults = count(10) + count(12),
                  .user_ticks = count(14),
                  .kernel_ticks = count(15),
                  .start_ticks = count(22),
                  .virtual_size = count(23),
                  .blocked_signals = count(32),
                  .exit_signal = parse_integer<int>(numbered(38)).value_or(0)};
}

std::optional<Scheduling> parse_scheduling(std::string_view text) {
  const auto running = parse_integer<std::int64_t>(take_until(text, ' '));
  const auto queued = parse_integer<std::int64_t>(take_until(text, ' '));
  const auto turns = parse_integer<std::uint64_t>(trim(text));
  if (!running || !queued || !turns) return std::nullopt;
  return Scheduling{std::chrono::nanoseconds(*running), std::chrono::nanoseconds(*queued), *turns};
}

Duration from_ticks(std::uint64_t ticks) {
  static const auto in_a_second = static_cast<double>(::sysconf(_SC_CLK_TCK));
  return from_seconds(static_cast<double>(ticks) / in_a_second);
}

std::string_view field(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (take_until(line, ':') == key) return trim(line);
  }
  return {};
}

long number_field(std::string_view text, std::string_view key) {
  std::string_view value = field(text, key);
  return parse_integer<long>(take_until(value, '\t')).value_or(0);
}

std::vector<std::string> parse_strings(std::string_view text) {
  std::vector<std::string> strings;
  // A program that rewrites its title pads the rest with zeros.
  text = text.substr(0, text.find_last_not_of('\0') + 1);
  while (!text.empty()) strings.emplace_back(take_until(text, '\0'));
  return strings;
}

}  // namespace stackshot
