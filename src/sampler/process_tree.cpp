#include "stackshot/sampler/process_tree.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "stackshot/process/live/access.hpp"

namespace stackshot {

ProcessTree::ProcessTree(std::vector<LiveProcess> targets, Scope scope, SharedReaders& shared)
    : scope_(scope),
      shared_(&shared),
      last_pid_file_(::open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC)) {
  for (LiveProcess& target : targets) {
    const pid_t pid = target.pid();
    if (pids_.insert(pid).second)
      targets_[pid] = processes_.emplace_back(std::move(target), shared).identity();
  }
  if (const auto obstacle = find_system_obstacle()) shared.remarks.notes.insert(as_note(*obstacle));
}

// A search reads several files for each process, and a simulation starts nothing for hours.
bool ProcessTree::may_have_grown() {
  std::array<char, 16> last_pid{};
  const bool is_known = ::pread(last_pid_file_.get(), last_pid.data(), last_pid.size(), 0) > 0;
  calm_instants_ = is_known && std::exchange(last_pid_, last_pid) == last_pid ? calm_instants_ + 1 : 0;
  // A task has its id a moment before it is listed, so the search goes on, ever more seldom.
  return calm_instants_ == 0 || std::has_single_bit(calm_instants_) || calm_instants_ % 64 == 0;
}

void ProcessTree::add_children(WatchedProcess& parent, const Found& found) {
  if (!scope_.descendants) return;
  for (const auto& [tid, thread] : parent.threads()) {
    // The leader inherits the children of a thread that exits.
    if (!thread.ran() && !thread.probe.is_leader()) continue;
    for (const pid_t child : parent.live().children_of(tid)) add(child, found);
  }
}

void ProcessTree::add_orphans(const Found& found) {
  if (!scope_.descendants || !scope_.own_helper) return;
  const auto self = LiveProcess::open(::getpid());
  for (const pid_t child : self ? self->children_of(self->pid()) : std::vector<pid_t>()) {
    if (child != scope_.own_helper) add(child, found);
  }
}

void ProcessTree::add(pid_t pid, const Found& found) {
  // We are a descendant ourselves when the target is the shell that started us.
  if (pid == ::getpid() || pids_.contains(pid)) return;
  auto process = LiveProcess::open(pid);
  if (!process) {
    if (const auto hidden = explain_hidden(pid)) shared_->remarks.notes.insert(as_note(*hidden));
    return;
  }
  pids_.insert(pid);
  found(processes_.emplace_back(std::move(*process), *shared_));
}

std::list<WatchedProcess>::iterator ProcessTree::remove(std::list<WatchedProcess>::iterator process) {
  const pid_t pid = process->live().pid();
  if (targets_.contains(pid)) targets_[pid] = process->identity();
  pids_.erase(pid);
  return processes_.erase(process);
}

std::vector<std::shared_ptr<const Process>> ProcessTree::targets() {
  for (WatchedProcess& process : processes_) {
    if (targets_.contains(process.live().pid())) targets_[process.live().pid()] = process.identity();
  }
  std::vector<std::shared_ptr<const Process>> identities;
  identities.reserve(targets_.size());
  for (const auto& [pid, identity] : targets_) identities.push_back(identity);
  return identities;
}

bool ProcessTree::targets_have_ended() const {
  return std::ranges::none_of(processes_, [&](const WatchedProcess& process) {
    return targets_.contains(process.live().pid()) && !process.live().has_ended();
  });
}

}  // namespace stackshot
