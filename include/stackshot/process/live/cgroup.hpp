#pragma once

#include <string>
#include <vector>

#include "stackshot/process/live/live_process.hpp"

namespace stackshot {

/// Measures for how long a limit on processor time holds a process's cgroup back: cgroups(7).
class ThrottleMeter {
 public:
  ThrottleMeter() = default;
  explicit ThrottleMeter(const LiveProcess& process);

  /// Since this object was made. Any cgroup above the process's may have the limit, so it is the most of
  /// them.
  Duration throttled() const;

 private:
  struct Level {
    std::string file;
    Duration at_start;
  };

  std::vector<Level> levels_;
};

/// The `cpu.stat` files, under `mount`, of the cgroups that a `cgroup` file names and of those above them.
std::vector<std::string> processor_account_files(std::string_view cgroups, const std::string& mount);
/// The time that a `cpu.stat` file of either version counts as throttled.
Duration parse_throttled(std::string_view text);

}  // namespace stackshot
