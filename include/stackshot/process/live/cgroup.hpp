#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stackshot/process/live/live_process.hpp"

namespace stackshot {

/// What a `cpu.stat` file of either version counts.
struct Throttling {
  std::int64_t periods = 0;  // Those in which the limit was reached.
  Duration time{};           // Added up over the processors.
};

/// Measures for how long a limit on processor time holds a process's cgroup back: cgroups(7).
class ThrottleMeter {
 public:
  ThrottleMeter() = default;
  explicit ThrottleMeter(const LiveProcess& process);

  /// Of the wall clock, since this object was made. Any cgroup above the process's may have the limit, so it
  /// is the most of them.
  Duration throttled() const;

 private:
  struct Level {
    std::string file;
    Throttling at_start;
  };

  std::vector<Level> levels_;
};

/// The `cpu.stat` files, under `mount`, of the cgroups that a `cgroup` file names and of those above them.
std::vector<std::string> processor_account_files(std::string_view cgroups, const std::string& mount);
Throttling parse_throttling(std::string_view text);
/// How much of the wall clock that was. `limit` is the quota and the period, as in `cpu.max`.
Duration held_back(const Throttling& throttling, std::string_view limit);

}  // namespace stackshot
