#pragma once

// What the machine around a job had to spare, and who kept the job from it.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "stackshot/process/live/live_process.hpp"

namespace stackshot {

/// The host's totals since it booted.
struct HostCounters {
  struct Ticks {
    std::uint64_t idle = 0;
    std::uint64_t all = 0;
  };

  std::map<std::uint32_t, Ticks> processors;  // By number.
  std::uint64_t pages_swapped_in = 0;
};

/// From the texts of /proc/stat and /proc/vmstat.
HostCounters parse_host_counters(std::string_view stat, std::string_view vmstat);
HostCounters read_host_counters();

/// Those that were idle for most of the time between two readings.
std::vector<std::uint32_t> idle_processors(const HostCounters& before, const HostCounters& after);

/// As Window::vector_unit.
std::string host_vector_unit();

/// The command of the nearest ancestor that may run on more processors than this process may. It is empty
/// where the process may run on all, and nothing where no ancestor has more, as inside a cpuset.
std::optional<std::string> less_bound_ancestor(const LiveProcess& process);

}  // namespace stackshot
