// Locks come from each process's fdinfo. A read of /proc/locks would hold up every file lock on the machine.

#include "stackshot/sampler/awaited_processes.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <re2/re2.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/knowledge/waits.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// A search reads a link for each, and a server may have a million.
constexpr std::size_t kMostDescriptors = 256;
constexpr std::size_t kMostRemembered = 4096;
constexpr int kWaitForOpenFileLock = 38;  // F_OFD_SETLKW, which older headers lack.

std::vector<int> descriptors_for(const LiveProcess& process, const std::string& link) {
  std::vector<int> found = process.descriptors(kMostDescriptors);
  std::erase_if(
      found, [&](int number) { return process.link(process.shared(fmt::format("fd/{}", number))) != link; });
  return found;
}

std::string about_descriptor(const LiveProcess& process, int number) {
  return process.read(process.shared(fmt::format("fdinfo/{}", number))).value_or("");
}

/// As the caller's own PID namespace numbers it.
std::optional<pid_t> child_in(const arch::Syscall& call) {
  const auto first = static_cast<int>(call.arguments[0]);
  if (call.number == SYS_wait4) return first >= -1 ? std::optional(std::max(first, kAnyChild)) : std::nullopt;
  if (first == P_PID) return static_cast<pid_t>(call.arguments[1]);
  return first == P_ALL ? std::optional(kAnyChild) : std::nullopt;
}

bool waits_for_file_lock(const arch::Syscall& call) {
  const auto command = static_cast<int>(call.arguments[1]);
  return call.number == SYS_flock ||
         (call.number == SYS_fcntl && (command == F_SETLKW || command == kWaitForOpenFileLock));
}

}  // namespace

bool AwaitedProcesses::FileLock::conflicts_with(const FileLock& other) const {
  return is_flock == other.is_flock && (is_exclusive || other.is_exclusive) && first <= other.last &&
         other.first <= last;
}

void AwaitedProcesses::name(std::list<WatchedProcess>& processes) {
  processes_ = &processes;
  children_.reset();
  locks_.clear();
  if (far_ends_.size() > kMostRemembered) far_ends_.clear();
  for (WatchedProcess& process : processes) {
    for (auto& [tid, thread] : process.threads()) {
      if (thread.wait && thread.last && thread.last->syscall && thread.last->facts && !thread.last->waits_for)
        thread.last->waits_for = awaited_by(process, thread);
    }
  }
  // What a process has open can change unseen between two such waits.
  if (locks_.empty()) descriptors_.clear();
}

std::optional<pid_t> AwaitedProcesses::awaited_by(WatchedProcess& process, const SampledThread& thread) {
  const arch::Syscall& call = thread.wait->call;
  if (call.number == SYS_wait4 || call.number == SYS_waitid) {
    const std::optional<pid_t> child = child_in(call);
    if (!child || child == kAnyChild) return child;
    const std::vector<WatchedProcess*>& children = children_of(process.live().pid());
    const auto has_id = [&](const WatchedProcess* one) { return one->live().pid() == child; };
    if (std::ranges::any_of(children, has_id)) return child;
    // It is in a container, or its child has just ended.
    for (const WatchedProcess* one : children) {
      if (one->live().own_id_of(one->live().pid()) == child) return one->live().pid();
    }
    const pid_t pid = process.live().pid();
    return !children.empty() && process.live().own_id_of(pid) == pid ? child : std::nullopt;
  }
  const std::optional<Object>& object = thread.last->facts->object;
  if (!object) return std::nullopt;
  if (waits_for_file_lock(call)) return lock_holder(process, call, object->name);
  if (!object->name.starts_with("pipe:") || processes_->size() == 1) return std::nullopt;
  return far_end(process, object->name, call.number == SYS_write || call.number == SYS_writev);
}

const std::vector<WatchedProcess*>& AwaitedProcesses::children_of(pid_t parent) {
  if (!children_) {
    children_.emplace();
    for (WatchedProcess& process : *processes_)
      (*children_)[process.identity()->parent_pid].push_back(&process);
  }
  return (*children_)[parent];
}

/// Of several, the eldest: those forked later may only have inherited it.
std::optional<pid_t> AwaitedProcesses::far_end(WatchedProcess& process, const std::string& pipe,
                                               bool waits_to_write) {
  const std::vector<WatchedProcess*>& children = children_of(process.live().pid());
  if (children.empty()) return std::nullopt;
  std::vector<pid_t> pids;
  pids.reserve(children.size());
  for (const WatchedProcess* child : children) pids.push_back(child->live().pid());
  FarEnd& known = far_ends_[{process.live().pid(), pipe, waits_to_write}];
  if (known.child && std::ranges::count(pids, *known.child) > 0) return known.child;
  known.child.reset();
  for (const WatchedProcess* child : children) {
    if (known.child || std::ranges::count(known.children, child->live().pid()) > 0) continue;
    for (const int number : descriptors_for(child->live(), pipe)) {
      const auto flags = parse_integer<int>(field(about_descriptor(child->live(), number), "flags"), 8);
      if (flags && (*flags & O_ACCMODE) == (waits_to_write ? O_RDONLY : O_WRONLY))
        known.child = child->live().pid();
    }
    if (!known.child) known.children.push_back(child->live().pid());
  }
  std::erase_if(known.children, [&](pid_t pid) { return std::ranges::count(pids, pid) == 0; });
  return known.child;
}

/// proc_pid_fdinfo(5) has a line for each lock that is held through a descriptor, from Linux 4.1.
const std::vector<AwaitedProcesses::Held>& AwaitedProcesses::locks_on(const std::string& path) {
  static const RE2 held(R"(lock:\s*\d+: (\w+)\s+\w+\s+(READ|WRITE) (-?\d+) \S+ (\d+) (\w+))");
  const auto [entry, is_new] = locks_.try_emplace(path);
  if (!is_new) return entry->second;
  for (WatchedProcess& process : *processes_) {
    const LiveProcess& live = process.live();
    const auto [numbers, is_unknown] = descriptors_.try_emplace({live.pid(), path});
    const bool has_run =
        std::ranges::any_of(process.threads(), [](const auto& thread) { return thread.second.ran(); });
    if (is_unknown || has_run) numbers->second = descriptors_for(live, path);
    for (const int number : numbers->second) {
      const std::string about = about_descriptor(live, number);
      re2::StringPiece rest(about);
      std::string kind;
      std::string mode;
      std::string last;
      for (Held one{.descriptor = {live.pid(), number}};
           RE2::FindAndConsume(&rest, held, &kind, &mode, &one.holder, &one.lock.first, &last);) {
        one.lock = {kind == "FLOCK", mode == "WRITE", one.lock.first,
                    parse_integer<std::uint64_t>(last).value_or(UINT64_MAX)};
        if (one.holder <= 0) one.holder = live.pid();  // An open file's lock names no process.
        entry->second.push_back(one);
      }
    }
  }
  return entry->second;
}

std::optional<pid_t> AwaitedProcesses::lock_holder(WatchedProcess& process, const arch::Syscall& call,
                                                   const std::string& path) {
  const pid_t waiter = process.live().pid();
  FileLock wanted{.is_flock = call.number == SYS_flock, .is_exclusive = (call.arguments[1] & LOCK_EX) != 0};
  if (!wanted.is_flock) {
    const auto asked = process.live().value<struct flock>(call.arguments[2]);
    if (!asked) return std::nullopt;
    wanted.is_exclusive = asked->l_type == F_WRLCK;
    if (asked->l_whence == SEEK_SET && asked->l_len >= 0) {
      wanted.first = static_cast<std::uint64_t>(asked->l_start);
      if (asked->l_len > 0) wanted.last = wanted.first + static_cast<std::uint64_t>(asked->l_len) - 1;
    }
  }
  const bool is_per_process = !wanted.is_flock && static_cast<int>(call.arguments[1]) == F_SETLKW;
  std::optional<pid_t> holder;
  for (const Held& held : locks_on(path)) {
    const bool is_own = held.descriptor == std::pair(waiter, static_cast<int>(call.arguments[0])) ||
                        (is_per_process && held.holder == waiter);
    if (is_own || !held.lock.conflicts_with(wanted)) continue;
    if (holder && holder != held.holder) return std::nullopt;
    holder = held.holder;
  }
  return holder;
}

}  // namespace stackshot
