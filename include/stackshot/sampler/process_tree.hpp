#pragma once

#include <array>
#include <list>
#include <set>

#include "stackshot/sampler/watched_process.hpp"

namespace stackshot {

/// Which processes belong to a job: those that were named or launched, and perhaps their descendants.
class ProcessTree {
 public:
  struct Scope {
    bool descendants = false;
    /// We are the reaper of a launched command's orphans, so our children are its descendants, but for this.
    std::optional<pid_t> own_helper;
  };

  ProcessTree(std::vector<LiveProcess> targets, Scope scope, SharedReaders& shared);

  /// Parents before their children.
  std::list<WatchedProcess>& processes() { return processes_; }

  /// Call once an instant. False where no process or thread can have been born since the last search.
  bool may_have_grown();
  /// A thread that calls exec changes its id, and none is handed out for that.
  void expect_change() { last_pid_ = {}; }

  /// Each adds to the end of the list, and calls `found` at once, since the newcomer may not live long.
  using Found = std::function<void(WatchedProcess&)>;
  void add_children(WatchedProcess& parent, const Found& found);
  void add_orphans(const Found& found);
  /// Gives the one after it.
  std::list<WatchedProcess>::iterator remove(std::list<WatchedProcess>::iterator process);

  /// Each named or launched process, as it was last seen.
  std::vector<std::shared_ptr<const Process>> targets();
  bool targets_have_ended() const;

 private:
  void add(pid_t pid, const Found& found);

  Scope scope_;
  SharedReaders* shared_;
  std::list<WatchedProcess> processes_;
  std::set<pid_t> pids_;
  Descriptor last_pid_file_;
  std::array<char, 16> last_pid_{};
  unsigned calm_instants_ = 0;
  std::map<pid_t, std::shared_ptr<const Process>> targets_;
};

}  // namespace stackshot
