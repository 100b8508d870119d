#include "stackshot/session/daemon.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "stackshot/capture/ptrace/wait_status.hpp"
#include "stackshot/process/live/live_process.hpp"
#include "stackshot/session/inherited.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/support/writing_door.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kLongestPidFile = 64;

std::string pid_line(pid_t pid) { return fmt::format("{}\n", pid); }

std::optional<std::string> read_pid_file(const std::string& path) {
  return read_all(open_replaced(path).get(), kLongestPidFile);
}

}  // namespace

std::optional<int> Daemon::start() {
  std::array<int, 2> ends{-1, -1};
  const pid_t pid = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
  if (pid < 0)
    throw Error("cannot start the daemon: " + system_message(errno), "Check `ulimit -u` and `ulimit -n`.");
  const Descriptor from_daemon(ends[0]);
  to_foreground_ = Descriptor(ends[1]);
  if (pid == 0) return std::nullopt;

  to_foreground_.reset();
  if (char ready = 0; ::read(from_daemon.get(), &ready, 1) == 1) {
    // It runs, whether or not anyone is there to read this.
    write_all(STDOUT_FILENO, pid_line(pid));
    return 0;
  }
  // It has said why on the standard error that it still shares with us.
  return wait_for(pid, WEXITED).value_or(WaitStatus{.shell_status = kExitFailed}).shell_status;
}

void Daemon::ready(bool has_log) {
  ::setsid();
  release_streams({STDIN_FILENO, STDOUT_FILENO});
  if (!has_log) release_streams({STDERR_FILENO});
  write_all(to_foreground_.get(), "!");
  to_foreground_.reset();
}

PidFile::PidFile(std::string path) : path_(std::move(path)), claim_(path_) {
  std::error_code error;
  const bool is_file = std::filesystem::is_regular_file(path_, error);
  const auto old = is_file ? read_pid_file(path_) : "";
  const auto pid = parse_integer<pid_t>(trim(old.value_or("")));
  if (!pid && (!old || !trim(*old).empty())) {
    throw Error(fmt::format("{} exists, and does not hold a PID", path_),
                "Give --pidfile another name, or remove that file.");
  }
  // A rival may have yet to write the file.
  const pid_t owner = claim_.rival().value_or(pid.value_or(0));
  const auto holder = LiveProcess::open(owner);
  if (claim_.rival() || (holder && owner != ::getpid() && !holder->has_ended())) {
    const std::string name(holder ? trim(holder->read("comm").value_or("")) : "stackshot");
    throw Error(fmt::format("{} belongs to the running process {} ({})", path_, owner, name),
                "Give --pidfile another name, or remove that file if it is left over.");
  }
  write_atomically(path_, pid_line(::getpid()));
}

PidFile::~PidFile() {
  // A later sampler may have taken the file over.
  if (read_pid_file(path_) == pid_line(::getpid())) remove_output(path_);
}

}  // namespace stackshot
