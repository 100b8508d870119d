#include "stackshot/session/launch.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "stackshot/session/inherited.hpp"
#include "stackshot/session/left_core.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/signal_mask.hpp"

namespace stackshot {
namespace {

constexpr int kExitCannotRun = 126;
constexpr int kExitNotFound = 127;

struct Fork {
  pid_t pid = 0;  // 0 in the child.
  Descriptor socket;
};

/// A fork whose two sides can talk. An exec closes the child's end.
Fork fork_with_socket() {
  std::array<int, 2> ends{-1, -1};
  const bool connected = ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0;
  Descriptor parent(ends[0]);
  Descriptor child(ends[1]);
  const pid_t pid = connected ? ::fork() : -1;
  if (pid < 0)
    throw Error("cannot start a process: " + system_message(errno), "Check `ulimit -u` and `ulimit -n`.");
  return {pid, std::move(pid == 0 ? child : parent)};
}

void send_number(const Descriptor& socket, int number) {
  ::send(socket.get(), &number, sizeof number, MSG_NOSIGNAL);
}

std::optional<int> receive_number(const Descriptor& socket) {
  int number = 0;
  return ::recv(socket.get(), &number, sizeof number, 0) == sizeof number ? std::optional(number)
                                                                          : std::nullopt;
}

[[noreturn]] void bear_witness(const Descriptor& socket) {
  // A name of its own keeps `pkill stackshot` from looking like a signal to the group.
  ::prctl(PR_SET_NAME, "signal-witness");
  release_streams({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  release_inherited_descriptors();
  while (const auto signal = receive_number(socket)) {
    // A service manager signals each process in turn, so ours may come a moment later.
    const timespec grace{0, 50'000'000};
    const sigset_t wanted = signal_set({*signal});
    send_number(socket, ::sigtimedwait(&wanted, nullptr, &grace));
  }
  ::_exit(0);
}

[[noreturn]] void become(std::vector<std::string> command, const sigset_t& mask, const Descriptor& socket) {
  if (!receive_number(socket)) ::_exit(kExitCannotRun);
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  ::setenv("STACKSHOT_PID", std::to_string(::getppid()).c_str(), 1);
  ::sigprocmask(SIG_SETMASK, &mask, nullptr);
  ::execvp(words[0], words.data());
  send_number(socket, errno);
  ::_exit(kExitCannotRun);
}

}  // namespace

SignalWitness::SignalWitness() {
  Fork fork = fork_with_socket();
  if (fork.pid == 0) bear_witness(fork.socket);
  pid_ = fork.pid;
  socket_ = std::move(fork.socket);
}

SignalWitness::~SignalWitness() {
  socket_.reset();
  wait_for(pid_, WEXITED | WSTOPPED);
}

bool SignalWitness::also_got(int signal) const {
  send_number(socket_, signal);
  return receive_number(socket_) == signal;
}

Launch::Launch(const std::vector<std::string>& command, const sigset_t& mask,
               const std::function<void(pid_t)>& approve)
    : name_(command[0]) {
  std::error_code ignored;
  folder_ = std::filesystem::current_path(ignored);
  // Orphans become our children, where we can find them and Yama still lets us trace them: prctl(2).
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const Fork fork = fork_with_socket();
  if (fork.pid == 0) become(command, mask, fork.socket);
  pid_ = fork.pid;
  // Were it ignored, the kernel would throw the command's status away: wait(2), "NOTES". The command keeps
  // what we were given.
  std::signal(SIGCHLD, SIG_DFL);
  try {
    approve(pid_);
  } catch (...) {
    ::kill(pid_, SIGKILL);
    wait_for(pid_, WEXITED);
    throw;
  }
  send_number(fork.socket, 0);
  if (const auto error = receive_number(fork.socket)) {
    wait_for(pid_, WEXITED);
    const std::string cause = fmt::format("cannot run {}: {}", name_, system_message(*error));
    if (*error == ENOENT) {
      const bool is_path = name_.find('/') != std::string::npos;
      throw Error(cause,
                  is_path ? "Check the path, and a script's #! line."
                          : "Check the name. A program in this folder needs ./ before it.",
                  kExitNotFound);
    }
    throw Error(cause, "Check that it is a program for this machine, and that you may run it.",
                kExitCannotRun);
  }
}

void Launch::relay(const signalfd_siginfo& info) const {
  const auto signal = static_cast<int>(info.ssi_signo);
  if (exit_) return;
  // One with a value cannot be sent to a group.
  if (info.ssi_code == SI_QUEUE) {
    ::sigqueue(pid_, signal, {.sival_ptr = reinterpret_cast<void*>(info.ssi_ptr)});
  } else if (!witness_.also_got(signal) || ::getpgid(pid_) != ::getpgid(witness_.pid())) {
    ::kill(pid_, signal);
  }
}

bool Launch::reap() {
  const bool was_running = !exit_;
  while (const auto child = wait_for(0, WEXITED | WNOHANG)) {
    if (child->tid == pid_ && child->kind == WaitStatus::Kind::ended && !exit_) note_end(*child);
  }
  if (exit_) return was_running;
  // It cannot be read once the command has ended.
  std::error_code error;
  const auto folder = std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", pid_), error);
  if (!error) folder_ = folder;
  return false;
}

void Launch::note_end(const WaitStatus& end) {
  if (end.signal == 0) {
    exit_ = {.status = end.shell_status};
    return;
  }
  Exit exit{.signal = end.signal};
  const std::string core = end.dumped_core ? find_left_core({pid_, started_, folder_}, exit) : "";
  tell(fmt::format("{} was killed by signal {} ({})", name_, end.signal, ::strsignal(end.signal)), core);
  exit_ = std::move(exit);
}

}  // namespace stackshot
