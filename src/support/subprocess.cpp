#include "stackshot/support/subprocess.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "stackshot/support/descriptor.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/nameless_file.hpp"
#include "stackshot/support/pattern.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostBytes = std::size_t{256} << 20;

std::string contents_of(const Descriptor& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get(), kMostBytes).value_or("");
}

void wait_for_end(pid_t pid, const std::function<bool()>& keep_waiting) {
  while (keep_waiting && keep_waiting()) {
    if (::waitpid(pid, nullptr, WNOHANG) != 0) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  if (keep_waiting && ::waitpid(pid, nullptr, WNOHANG) == 0) ::kill(pid, SIGTERM);
  while (::waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace

std::optional<ProgramOutput> run_program(const std::vector<std::string>& command, std::string_view input,
                                         const std::function<bool()>& keep_waiting) {
  // Files stand in for pipes, so that neither side can wait for the other.
  std::array<Descriptor, 3> streams;
  for (Descriptor& stream : streams) {
    stream = nameless_file();
    if (!stream) return std::nullopt;
  }
  if (!write_all(streams[STDIN_FILENO].get(), input)) return std::nullopt;
  ::lseek(streams[STDIN_FILENO].get(), 0, SEEK_SET);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int number = 0; const Descriptor& stream : streams)
    ::posix_spawn_file_actions_adddup2(&actions, stream.get(), number++);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t none;
  ::sigemptyset(&none);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::vector<char*> words(command.size() + 1);
  for (std::size_t index = 0; index < command.size(); ++index)
    words[index] = const_cast<char*>(command[index].c_str());

  pid_t pid = 0;
  const int error = ::posix_spawnp(&pid, command.at(0).c_str(), &actions, &attributes, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  errno = error;
  if (error != 0) return std::nullopt;
  wait_for_end(pid, keep_waiting);
  return ProgramOutput{contents_of(streams[STDOUT_FILENO]), contents_of(streams[STDERR_FILENO])};
}

std::string shell_line(const std::vector<std::string>& words) {
  static const Pattern plain(R"(^[\w+./:,@%=-]+$)");
  std::string line;
  for (const std::string& word : words) {
    const std::string quote = plain.matches(word) ? "" : "'";
    line += (line.empty() ? "" : " ") + quote;
    for (const char letter : word) line += letter == '\'' ? R"('\'')" : std::string(1, letter);
    line += quote;
  }
  return line;
}

}  // namespace stackshot
