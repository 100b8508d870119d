#include "stackshot/process/live/access.hpp"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/ptrace.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <thread>

#include "stackshot/support/files.hpp"
#include "stackshot/support/subprocess.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr const char* kContainerRemedy =
    "Start the container with --cap-add SYS_PTRACE, or run stackshot on the host with the PID that the host "
    "sees.";

std::string small_file(const std::string& path) { return read_file(path, 1 << 20).value_or(""); }

std::string describe(pid_t pid) {
  return fmt::format("{} ({})", pid, trim(small_file(fmt::format("/proc/{}/comm", pid))));
}

Error cannot_attach(pid_t pid, const Refusal& refusal) {
  return {fmt::format("cannot attach to {}: {}", describe(pid), refusal.cause), refusal.remedy};
}

/// A request about a process that we do not trace fails with ESRCH, unless a filter stops it first.
bool ptrace_is_filtered() { return ::ptrace(PTRACE_CONT, ::getpid(), 0, 0) != 0 && errno != ESRCH; }

bool all_ids_are(std::string_view ids, unsigned id) {
  return std::ranges::all_of(split(ids, '\t'),
                             [&](std::string_view one) { return parse_integer<unsigned>(one) == id; });
}

/// getpwuid would load the system's modules for LDAP and the like, which a static program cannot do.
std::string user_name(uid_t user) {
  const std::string id = std::to_string(user);
  const std::string entry = run_program({"getent", "passwd", id}).value_or(ProgramOutput()).out;
  return entry.empty() ? id : entry.substr(0, entry.find(':'));
}

Permissions permissions_over(const LiveProcess& process) {
  const std::string status = process.read("status").value_or("");
  const auto capabilities =
      parse_integer<std::uint64_t>(field(small_file("/proc/self/status"), "CapEff"), 16);
  const auto owner = static_cast<uid_t>(number_field(status, "Uid"));
  // The files of a process that is not dumpable belong to root, whoever runs it.
  struct stat file {};
  ::fstat(process.open_file("status").get(), &file);
  return {
      .ptrace_is_filtered = ptrace_is_filtered(),
      .may_trace_any = (capabilities.value_or(0) >> CAP_SYS_PTRACE & 1) != 0,
      .we_are_root = ::geteuid() == 0,
      .same_user = owner == ::getuid(),
      .dumpable = file.st_uid == owner && all_ids_are(field(status, "Uid"), owner),
      .yama_scope = parse_integer<int>(trim(small_file("/proc/sys/kernel/yama/ptrace_scope"))).value_or(0),
      .owner = owner == ::getuid() ? "" : user_name(owner),
      .may_read_all = own_rights().may_read_all};
}

bool is_32_bit(const LiveProcess& process) {
  std::array<char, EI_NIDENT> header{};
  return ::read(process.open_file(process.shared("exe")).get(), header.data(), header.size()) == EI_NIDENT &&
         header[EI_CLASS] == ELFCLASS32;
}

/// A thread can end or take another id between two reads, so one failure proves nothing.
bool lacks_syscall_file(const LiveProcess& process) {
  for (int look = 0; look < 3; ++look) {
    const std::string folder = process.shared("");
    const auto text = process.read(folder + "syscall");
    if (text ? parse_activity(*text).has_value() : errno != ENOENT) return false;
    if (parse_stat(process.read(folder + "stat").value_or("")).value_or(TaskStat{.is_dying = true}).is_dying)
      return false;
  }
  return true;
}

/// Another sampler holds a thread until that has had a processor, which is no reason to give up.
pid_t lasting_tracer(const LiveProcess& process) {
  pid_t tracer = 0;
  for (int look = 0; look < 50; ++look) {
    tracer = tracer_of(process.read(process.shared("status")).value_or(""));
    if (tracer == 0) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(4));
  }
  return tracer;
}

LiveProcess open_target(pid_t id) {
  const auto pid = static_cast<pid_t>(number_field(small_file(fmt::format("/proc/{}/status", id)), "Tgid"));
  auto process = LiveProcess::open(pid);
  if (!process) {
    if (const auto hidden = explain_hidden(id)) throw Error(*hidden);
    throw Error(fmt::format("cannot attach to {}: no such process", id),
                "Find the PID with `pgrep NAME`. A process in a container has another PID outside it.");
  }
  if (pid != id)
    tell(fmt::format("{} is a thread of process {}: using the whole process", id, describe(pid)));
  if (pid == ::getpid())
    throw cannot_attach(pid, {"that is this sampler", "Give the PID of the program to profile."});
  if (process->stat().value_or(TaskStat()).is_kernel_thread) {
    throw cannot_attach(
        pid, {"it is a kernel thread, which has no user stack", "Use perf to profile the kernel."});
  }
  if (process->has_ended()) {
    throw cannot_attach(pid, {"it has exited", "Profile a whole run with `stackshot -- COMMAND`."});
  }
  if (const auto obstacle = find_obstacle(*process)) throw Error(*obstacle);
  if (const pid_t tracer = lasting_tracer(*process)) {
    throw cannot_attach(
        pid, {"it is already traced by " + describe(tracer), "Detach that tracer, then try again."});
  }
  return std::move(*process);
}

}  // namespace

Refusal explain_refusal(const Permissions& permissions) {
  if (permissions.ptrace_is_filtered) {
    return {"a seccomp filter forbids ptrace here, as in a container without SYS_PTRACE", kContainerRemedy};
  }
  if (permissions.yama_scope >= 3) {
    return {"Yama forbids all tracing (kernel.yama.ptrace_scope is 3)", "Lower that setting and reboot."};
  }
  if (permissions.may_trace_any && !permissions.may_read_all &&
      (!permissions.same_user || !permissions.dumpable)) {
    return {
        "its files in /proc, which tell of the waits to spare, need CAP_DAC_READ_SEARCH beside "
        "CAP_SYS_PTRACE",
        "Add that capability (--cap-add DAC_READ_SEARCH), or run stackshot as the process's user."};
  }
  if (permissions.may_trace_any) {
    return {"a security policy forbids it (AppArmor, SELinux or a user namespace)",
            "Look for the denial in the kernel's log, or run stackshot where the program runs."};
  }
  if (permissions.we_are_root)
    return {"root lacks the SYS_PTRACE capability here, as in a container", kContainerRemedy};
  if (!permissions.same_user) {
    return {fmt::format("it belongs to another user ({})", permissions.owner),
            "Run stackshot as that user, or with sudo."};
  }
  if (!permissions.dumpable) {
    return {"it is not dumpable: it changed its user, has file capabilities or turned PR_SET_DUMPABLE off",
            "Run stackshot with sudo."};
  }
  if (permissions.yama_scope == 2) {
    return {"Yama lets only root trace (kernel.yama.ptrace_scope is 2)", "Run stackshot with sudo."};
  }
  if (permissions.yama_scope == 1) {
    return {"Yama lets a process trace only its descendants (kernel.yama.ptrace_scope is 1)",
            "Start the program with `stackshot -- COMMAND`, or run stackshot with sudo.\n"
            "To allow attaching until the next reboot: sudo sysctl kernel.yama.ptrace_scope=0"};
  }
  return {"it has a group or capability that you lack, or a security policy forbids it",
          "Run stackshot with sudo."};
}

std::string as_note(const Error& obstacle) {
  std::string note = fmt::format("{}. {}", obstacle.what(), obstacle.remedy());
  std::ranges::replace(note, '\n', ' ');
  return note;
}

pid_t tracer_of(const std::string& status) {
  const auto thread = static_cast<pid_t>(number_field(status, "TracerPid"));
  if (thread == 0) return 0;
  const auto process =
      static_cast<pid_t>(number_field(small_file(fmt::format("/proc/{}/status", thread)), "Tgid"));
  // We may ourselves still hold a thread that died as we stopped it.
  return process == ::getpid() ? 0 : process;
}

std::optional<Error> find_system_obstacle() {
  if (procfs_is_ours()) return std::nullopt;
  if (::access("/proc/1", F_OK) != 0 && ::access("/proc/self", F_OK) != 0) {
    return Error("cannot sample here: /proc is not mounted", "Mount it: mount -t proc proc /proc");
  }
  return Error("cannot sample here: /proc belongs to another PID namespace",
               "Mount this namespace's own, as `unshare --mount-proc` does, or run stackshot outside it.");
}

std::optional<Error> explain_hidden(pid_t pid) {
  if (!procfs_is_ours() || LiveProcess::open(pid) || (::kill(pid, 0) != 0 && errno == ESRCH))
    return std::nullopt;
  return Error(
      fmt::format("cannot attach to {}: /proc hides it (hidepid), since it is another user's or not dumpable",
                  pid),
      "Run stackshot as that user, or with sudo.");
}

std::optional<Error> find_obstacle(const LiveProcess& process) {
  // The kernel guards this file with the same check as an attach.
  const int failure = process.read(process.shared("syscall")) ? 0 : errno;
  if (failure != 0 && process.has_ended()) return explain_hidden(process.pid());
  if (failure == EACCES || failure == EPERM || ptrace_is_filtered()) {
    return cannot_attach(process.pid(), explain_refusal(permissions_over(process)));
  }
  if (lacks_syscall_file(process)) {
    return cannot_attach(
        process.pid(),
        {"this kernel has no /proc/PID/syscall, as under gVisor, so its waits could not be spared",
         "Run the program on a Linux kernel, such as under Docker's usual runtime."});
  }
  if (is_32_bit(process)) {
    return cannot_attach(process.pid(), {"it is a 32-bit program",
                                         "stackshot reads 64-bit programs only: use a 64-bit build."});
  }
  return std::nullopt;
}

std::vector<LiveProcess> open_targets(const std::vector<pid_t>& ids) {
  if (const auto obstacle = find_system_obstacle()) throw Error(*obstacle);
  std::vector<LiveProcess> targets;
  targets.reserve(ids.size());
  for (const pid_t id : ids) targets.push_back(open_target(id));
  return targets;
}

}  // namespace stackshot
