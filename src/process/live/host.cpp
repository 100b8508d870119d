#include "stackshot/process/live/host.hpp"

#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// 0 where it is unknown.
int processors_allowed(pid_t pid) {
  cpu_set_t allowed{};
  return ::sched_getaffinity(pid, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
}

}  // namespace

HostCounters parse_host_counters(std::string_view stat, std::string_view vmstat) {
  // proc_stat(5). The columns after these count some of the same time again.
  constexpr std::size_t kIdle = 4, kWaitingForDisk = 5, kStolen = 8;
  HostCounters counters;
  for (const std::string_view line : split_lines(stat)) {
    if (!line.starts_with("cpu")) break;
    const std::vector<std::string_view> columns = split(line, ' ');
    const auto number = parse_integer<std::uint32_t>(columns[0].substr(3));
    for (std::size_t at = 1; number && at < columns.size() && at <= kStolen; ++at) {
      const std::uint64_t ticks = parse_integer<std::uint64_t>(columns[at]).value_or(0);
      counters.processors[*number].all += ticks;
      if (at == kIdle || at == kWaitingForDisk) counters.processors[*number].idle += ticks;
    }
  }
  constexpr std::string_view kSwappedIn = "pswpin ";
  for (const std::string_view line : split_lines(vmstat)) {
    if (line.starts_with(kSwappedIn))
      counters.pages_swapped_in = parse_integer<std::uint64_t>(line.substr(kSwappedIn.size())).value_or(0);
  }
  return counters;
}

HostCounters read_host_counters() {
  constexpr std::size_t kLargest = std::size_t{1} << 22;
  return parse_host_counters(read_file("/proc/stat", kLargest).value_or(""),
                             read_file("/proc/vmstat", kLargest).value_or(""));
}

std::vector<std::uint32_t> idle_processors(const HostCounters& before, const HostCounters& after) {
  std::vector<std::uint32_t> idle;
  for (const auto& [number, ticks] : after.processors) {
    const auto earlier = before.processors.find(number);
    if (earlier == before.processors.end() || ticks.idle < earlier->second.idle) continue;
    if (2 * (ticks.idle - earlier->second.idle) > ticks.all - earlier->second.all) idle.push_back(number);
  }
  return idle;
}

std::string host_vector_unit() {
#ifdef __aarch64__
  constexpr unsigned long kHasSve = 1UL << 22;  // HWCAP_SVE, which older headers lack.
  return (::getauxval(AT_HWCAP) & kHasSve) != 0 ? "sve" : "";
#else
  if (__builtin_cpu_supports("avx512vl")) return "avx512";
  if (__builtin_cpu_supports("avx2")) return "avx2";
  return __builtin_cpu_supports("avx") ? "avx" : "";
#endif
}

std::optional<std::string> less_bound_ancestor(const LiveProcess& process) {
  static const long online = ::sysconf(_SC_NPROCESSORS_ONLN);
  const int own = processors_allowed(process.pid());
  if (own == 0 || own >= online) return "";
  constexpr int kMostAncestors = 64;  // Ids can be used again while this reads.
  std::optional<TaskStat> stat = process.stat();
  for (int step = 0; step < kMostAncestors && stat && stat->parent > 0; ++step) {
    const auto parent = LiveProcess::open(stat->parent);
    if (!parent || !(stat = parent->stat())) return "";
    if (processors_allowed(parent->pid()) > own) return stat->name;
  }
  return std::nullopt;
}

}  // namespace stackshot
