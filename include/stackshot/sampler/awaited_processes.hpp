#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "stackshot/sampler/watched_process.hpp"

namespace stackshot {

/// Finds the process that a thread waits for: the child in wait4(2), the child at the far end of a pipe, or
/// the holder of a file lock. It reads nothing while no thread is in such a wait.
class AwaitedProcesses {
 public:
  /// Sets `waits_for` in the threads' last samples.
  void name(std::list<WatchedProcess>& processes);

 private:
  /// A lock that is held or wanted.
  struct FileLock {
    bool is_flock = false;
    bool is_exclusive = true;
    std::uint64_t first = 0, last = UINT64_MAX;  // Bytes.

    bool conflicts_with(const FileLock& other) const;
  };
  struct Held {
    FileLock lock;
    pid_t holder = 0;
    std::pair<pid_t, int> descriptor;  // Where it was found.
  };
  struct FarEnd {
    std::vector<pid_t> children;  // Those that do not have it.
    std::optional<pid_t> child;
  };

  std::optional<pid_t> awaited_by(WatchedProcess& process, const SampledThread& thread);
  std::optional<pid_t> far_end(WatchedProcess& process, const std::string& pipe, bool waits_to_write);
  std::optional<pid_t> lock_holder(WatchedProcess& process, const arch::Syscall& call,
                                   const std::string& path);
  const std::vector<Held>& locks_on(const std::string& path);
  const std::vector<WatchedProcess*>& children_of(pid_t parent);

  std::list<WatchedProcess>* processes_ = nullptr;
  std::map<std::tuple<pid_t, std::string, bool>, FarEnd> far_ends_;
  std::map<std::pair<pid_t, std::string>, std::vector<int>> descriptors_;  // Of a process, for a locked file.

  // Of this instant.
  std::optional<std::map<pid_t, std::vector<WatchedProcess*>>> children_;
  std::map<std::string, std::vector<Held>> locks_;
};

}  // namespace stackshot
