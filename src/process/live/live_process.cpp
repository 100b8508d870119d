#include "stackshot/process/live/live_process.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "stackshot/process/live/children.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostFileBytes = std::size_t{1} << 30;

ssize_t read_with_one_call(pid_t tid, Address address, std::span<char> buffer) {
  const iovec local{buffer.data(), buffer.size()};
  const iovec remote{reinterpret_cast<void*>(address), buffer.size()};
  return ::process_vm_readv(tid, &local, 1, &remote, 1, 0);
}

/// Older Docker's seccomp profile forbids the call, and a kernel can be built without it.
bool has_process_vm_readv() {
  static const bool has = [] {
    std::array<char, 1> byte{};
    return read_with_one_call(::getpid(), reinterpret_cast<Address>(byte.data()), byte) == 1;
  }();
  return has;
}

}  // namespace

ssize_t read_memory(pid_t tid, Address address, std::span<char> buffer) {
  if (has_process_vm_readv()) return read_with_one_call(tid, address, buffer);
  const Descriptor file(::open(fmt::format("/proc/{}/mem", tid).c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t size =
      file ? ::pread(file.get(), buffer.data(), buffer.size(), static_cast<off_t>(address)) : 0;
  if (size != 0 || buffer.empty()) return size;
  errno = ESRCH;  // The thread has gone, or has no memory any more.
  return -1;
}

bool procfs_is_ours() {
  // NSpid has an id for each namespace from that of procfs down to ours: proc_pid_status(5).
  static const bool is_ours = [] {
    const std::string status = read_file("/proc/self/status", kMostFileBytes).value_or("");
    return number_field(status, "Tgid") == ::getpid() && split(field(status, "NSpid"), '\t').size() == 1;
  }();
  return is_ours;
}

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

std::optional<LiveProcess> LiveProcess::open(pid_t pid) {
  if (!procfs_is_ours()) return std::nullopt;
  Descriptor folder(::open(fmt::format("/proc/{}", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return std::nullopt;
  return LiveProcess(pid, std::move(folder));
}

Descriptor LiveProcess::open_file(const std::string& name, int flags) const {
  return Descriptor(::openat(folder_.get(), name.c_str(), O_RDONLY | O_CLOEXEC | flags));
}

std::optional<std::string> LiveProcess::read(const std::string& name) const {
  const Descriptor file = open_file(name);
  return file ? read_all(file.get(), kMostFileBytes) : std::nullopt;
}

std::optional<std::string> LiveProcess::link(const std::string& name) const {
  std::array<char, PATH_MAX> path;
  const ssize_t size = ::readlinkat(folder_.get(), name.c_str(), path.data(), path.size());
  if (size < 0) return std::nullopt;
  return std::string(path.data(), static_cast<std::size_t>(size));
}

bool LiveProcess::find_live_thread() const {
  // A thread that we may not look into counts as live.
  const auto is_live = [&](pid_t tid) {
    const std::string folder = fmt::format("task/{}/", tid);
    if (link(folder + "exe")) return true;
    if (errno != EACCES) return false;
    const auto stat = parse_stat(read(folder + "stat").value_or(""));
    return stat && stat->state != 'Z' && stat->state != 'X';
  };
  if (is_live(live_thread_)) return true;
  for (const pid_t tid : threads()) {
    live_thread_ = tid;
    if (is_live(tid)) return true;
  }
  // A thread that calls exec takes over the leader's id.
  live_thread_ = pid_;
  return is_live(pid_);
}

std::string LiveProcess::shared(const std::string& name) const {
  find_live_thread();
  return fmt::format("task/{}/{}", live_thread_, name);
}

std::vector<int> LiveProcess::numbers_in(const std::string& name, std::size_t most) const {
  std::vector<int> numbers;
  const Descriptor folder = open_file(name, O_DIRECTORY);
  alignas(dirent64) std::array<char, 32768> entries;
  for (ssize_t size = 0;
       numbers.size() < most && (size = ::getdents64(folder.get(), entries.data(), entries.size())) > 0;) {
    for (const char* at = entries.data(); at < entries.data() + size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(at);
      if (const auto number = parse_integer<int>(entry->d_name)) numbers.push_back(*number);
      at += entry->d_reclen;
    }
  }
  numbers.resize(std::min(numbers.size(), most));
  return numbers;
}

std::vector<pid_t> LiveProcess::threads() const { return numbers_in("task", SIZE_MAX); }

std::vector<int> LiveProcess::descriptors(std::size_t most) const { return numbers_in(shared("fd"), most); }

std::vector<pid_t> LiveProcess::children_of(pid_t tid) const {
  if (!kernel_lists_children())
    return tid == pid_ || tid == live_thread_ ? search_for_children(pid_) : std::vector<pid_t>();
  std::vector<pid_t> children;
  const std::string text = read(fmt::format("task/{}/children", tid)).value_or("");
  for (const std::string_view word : split(text, ' ')) {
    if (const auto child = parse_integer<pid_t>(word)) children.push_back(*child);
  }
  return children;
}

std::vector<Mapping> LiveProcess::mappings() const {
  std::vector<Mapping> all = parse_mappings(read(shared("maps")).value_or(""));
  // A new program may have new rights, and may end before its files are asked for.
  if (!all.empty() && std::exchange(first_mapping_, all.front()) != all.front()) renew_door();
  return all;
}

std::optional<TaskStat> LiveProcess::stat() const { return parse_stat(read(shared("stat")).value_or("")); }

std::string LiveProcess::program_path() const {
  constexpr std::string_view kDeleted = " (deleted)";
  std::string path = link(shared("exe")).value_or(last_program_);
  if (path.ends_with(kDeleted)) path.resize(path.size() - kDeleted.size());
  return last_program_ = path;
}

pid_t LiveProcess::own_id_of(pid_t tid) const {
  const std::string status = read(fmt::format("task/{}/status", tid)).value_or("");
  if (const auto own = parse_integer<pid_t>(split(field(status, "NSpid"), '\t').back())) return *own;
  // Before Linux 4.1 nothing tells a container's ids, and ours could pass for those of other threads.
  constexpr pid_t kMatchesNone = -1;
  std::error_code ignored;
  const auto theirs = link(shared("ns/pid"));
  return !theirs || *theirs == std::filesystem::read_symlink("/proc/self/ns/pid", ignored) ? tid
                                                                                           : kMatchesNone;
}

uid_t LiveProcess::owner() const {
  return static_cast<uid_t>(number_field(read("status").value_or(""), "Uid"));
}

std::string LiveProcess::auxiliary_vector() const { return read(shared("auxv")).value_or(""); }

Address LiveProcess::initial_sp() const { return stat().value_or(TaskStat()).initial_sp; }

std::size_t LiveProcess::read_some(Address address, std::span<char> buffer) const {
  ssize_t copied = read_memory(live_thread_, address, buffer);
  if (copied < 0 && errno == ESRCH && find_live_thread()) copied = read_memory(live_thread_, address, buffer);
  return copied < 0 ? 0 : static_cast<std::size_t>(copied);
}

std::size_t LiveProcess::read_each(std::span<const Read> reads) const {
  const std::size_t together = has_process_vm_readv() ? std::min<std::size_t>(reads.size(), IOV_MAX) : 0;
  std::vector<iovec> places(2 * together);
  for (std::size_t at = 0; at < together; ++at) {
    places[at] = {reads[at].buffer.data(), reads[at].buffer.size()};
    places[together + at] = {reinterpret_cast<void*>(reads[at].address), reads[at].buffer.size()};
  }
  ssize_t copied =
      together > 0 ? ::process_vm_readv(live_thread_, places.data(), together, &places[together], together, 0)
                   : -1;
  if (copied < 0) return ProcessView::read_each(reads);
  std::size_t whole = 0;
  while (whole < together && (copied -= std::ssize(reads[whole].buffer)) >= 0) ++whole;
  return whole < together ? whole : whole + read_each(reads.subspan(whole));
}

std::string LiveProcess::working_folder() const { return link(shared("cwd")).value_or(""); }

std::optional<ProcessView::WallTime> LiveProcess::started() const {
  const auto leader = parse_stat(read("stat").value_or(""));
  timespec uptime{};
  if (!leader || ::clock_gettime(CLOCK_BOOTTIME, &uptime) != 0) return std::nullopt;
  const Duration since_boot = std::chrono::seconds(uptime.tv_sec) + std::chrono::nanoseconds(uptime.tv_nsec);
  return std::chrono::system_clock::now() - (since_boot - from_ticks(leader->start_ticks));
}

std::vector<Descriptor> LiveProcess::files_behind(const Mapping& mapping) const {
  std::vector<Descriptor> files;
  // This gives whatever is at the address by now.
  Descriptor mapped = open_file(fmt::format("map_files/{:x}-{:x}", mapping.range.start, mapping.range.end));
  if (struct stat file{}; ::fstat(mapped.get(), &file) == 0 && file.st_ino == mapping.inode)
    files.push_back(std::move(mapped));
  if (mapping.path == program_path()) files.push_back(open_file(shared("exe")));
  return files;
}

ReadingDoor LiveProcess::door() const {
  renew_door();
  return last_door_;
}

void LiveProcess::renew_door() const {
  const std::string thread = shared("");
  const auto is_ours = [&](const std::string& name) {
    struct stat theirs {};
    struct stat ours {};
    // A kernel without that kind of namespace has no such file.
    return ::stat(("/proc/self/" + name).c_str(), &ours) != 0 ||
           (::fstatat(folder_.get(), (thread + name).c_str(), &theirs, 0) == 0 &&
            theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino);
  };
  const bool has_our_users = is_ours("ns/user"), has_our_root = is_ours("root") && is_ours("ns/mnt");
  const std::string status = read(thread + "status").value_or("");
  Descriptor root = open_file(thread + "root", O_PATH);
  if (!root || status.empty()) return;

  // The real ids are those of whoever started it, whatever a set-user-ID program has gained.
  Rights rights{static_cast<uid_t>(number_field(status, "Uid")),
                static_cast<gid_t>(number_field(status, "Gid"))};
  for (const std::string_view word : split(field(status, "Groups"), ' ')) {
    if (const auto group = parse_integer<gid_t>(word)) rights.groups.push_back(*group);
  }
  const std::uint64_t capabilities =
      has_our_users && rights.user == 0
          ? parse_integer<std::uint64_t>(field(status, "CapEff"), 16).value_or(0)
          : 0;
  rights.may_read_all = overrides_permissions(capabilities);
  const bool can_leave_root = (capabilities >> CAP_SYS_ADMIN & 1) != 0;
  last_door_ = has_our_root ? ReadingDoor(rights)
                            : ReadingDoor(rights, std::move(root), can_leave_root ? rights : Rights());
}

bool LiveProcess::has_ended() const {
  // While one thread calls exec the others are gone and it changes its id, so a search can miss it.
  return !find_live_thread() && number_field(read("status").value_or(""), "Threads") <= 1 &&
         !find_live_thread();
}

}  // namespace stackshot
