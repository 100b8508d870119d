#include "stackshot/process/live/children.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "stackshot/process/live/procfs.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

pid_t parent_of(pid_t pid) {
  const auto stat = parse_stat(read_file(fmt::format("/proc/{}/stat", pid), 4096).value_or(""));
  return stat ? stat->parent : 0;
}

/// The last word of `loadavg` is the id that was handed out last.
std::string newest_pid() {
  const std::string load = read_file("/proc/loadavg", 4096).value_or("");
  return load.substr(load.rfind(' ') + 1);
}

/// Every process's parent. A node has thousands, so only what may have changed is read again.
class Parents {
 public:
  std::vector<pid_t> children_of(pid_t wanted) {
    refresh();
    std::vector<pid_t> children;
    for (const auto& [pid, parent] : parents_) {
      if (parent == wanted && parent_of(pid) == wanted) children.push_back(pid);
    }
    return children;
  }

 private:
  /// An orphan gets another parent with no new id.
  static constexpr std::chrono::milliseconds kLifeOfListing{50};
  /// An id may be used again between two listings.
  static constexpr std::chrono::seconds kLifeOfEntry{5};

  void refresh() {
    const Time now = Clock::now();
    const std::string before = std::exchange(newest_, newest_pid());
    if (before == newest_ && now < listed_ + kLifeOfListing) return;
    listed_ = now;
    if (now >= cleared_ + kLifeOfEntry) {
      parents_.clear();
      cleared_ = now;
    }
    std::map<pid_t, pid_t> living;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
      if (const auto pid = parse_integer<pid_t>(entry.path().filename().native())) living[*pid] = 0;
    }
    for (auto& [pid, parent] : living) {
      const auto known = parents_.find(pid);
      const bool holds = known != parents_.end() && (known->second == 0 || living.contains(known->second));
      parent = holds ? known->second : parent_of(pid);
    }
    parents_ = std::move(living);
  }

  std::map<pid_t, pid_t> parents_;
  std::string newest_;
  Time listed_, cleared_;
};

}  // namespace

bool kernel_lists_children() {
  static const bool lists =
      ::access(fmt::format("/proc/self/task/{}/children", ::getpid()).c_str(), F_OK) == 0;
  return lists;
}

std::vector<pid_t> search_for_children(pid_t parent) {
  static std::mutex mutex;
  static Parents parents;
  const std::scoped_lock lock(mutex);
  return parents.children_of(parent);
}

}  // namespace stackshot
