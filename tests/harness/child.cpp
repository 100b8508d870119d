#include "harness/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <stdexcept>
#include <thread>

#include "harness/paths.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot::test {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::seconds kPatience{240};

/// The end to read, then the end to write.
std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void drain(const pollfd& polled, Descriptor& stream, std::string& text) {
  if (polled.revents == 0) return;
  std::array<char, 65536> block{};
  const ssize_t size = ::read(stream.get(), block.data(), block.size());
  if (size <= 0) return stream.reset();
  text.append(block.data(), static_cast<std::size_t>(size));
}

[[noreturn]] void become(Words command, Setting setting) {
  ::setpgid(0, 0);
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  for (std::string& variable : setting.environment) ::putenv(variable.data());
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  if (setting.folder.empty() || ::chdir(setting.folder.c_str()) == 0) ::execvp(words[0], words.data());
  std::perror(words[0]);
  ::_exit(127);
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Child::Child(const Words& command, const Setting& setting) {
  for (const std::string& word : command) name_ += word + " ";
  Descriptor child_in, child_out, child_err;
  std::tie(child_in, in_) = make_pipe();
  std::tie(out_, child_out) = make_pipe();
  std::tie(err_, child_err) = make_pipe();
  pid_ = ::fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ > 0) return;
  ::dup2(child_in.get(), STDIN_FILENO);
  ::dup2(child_out.get(), STDOUT_FILENO);
  ::dup2(child_err.get(), STDERR_FILENO);
  become(command, setting);
}

Child::~Child() {
  if (reaped_) return;
  ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Child::signal(int number) const { ::kill(pid_, number); }

void Child::send_line(const std::string& line) const {
  if (!write_all(in_.get(), line + "\n")) fail("does not read its input");
}

void Child::fail(const std::string& problem) const {
  throw std::runtime_error(name_ + problem + "\nout: " + outcome_.out + "\nerr: " + outcome_.err);
}

bool Child::collect_until(const std::function<bool()>& condition) {
  const auto deadline = Clock::now() + kPatience;
  while (!condition()) {
    if (!out_ && !err_) return false;
    if (Clock::now() > deadline) fail("took too long");
    std::array<pollfd, 2> polled{{{out_.get(), POLLIN, 0}, {err_.get(), POLLIN, 0}}};
    ::poll(polled.data(), polled.size(), 1000);
    drain(polled[0], out_, outcome_.out);
    drain(polled[1], err_, outcome_.err);
  }
  return true;
}

std::string Child::read_line() {
  if (!collect_until([&] { return outcome_.out.find('\n') != std::string::npos; })) fail("ended its output");
  std::string line = outcome_.out.substr(0, outcome_.out.find('\n'));
  outcome_.out.erase(0, line.size() + 1);
  return line;
}

void Child::expect_line(const std::string& line) {
  if (const std::string said = read_line(); said != line) fail("said '" + said + "', not '" + line + "'");
}

void Child::expect_error_text(const std::string& text) {
  const auto position = [&] { return outcome_.err.find(text, errors_seen_); };
  if (!collect_until([&] { return position() != std::string::npos; })) fail("never said '" + text + "'");
  errors_seen_ = position() + text.size();
}

Outcome Child::finish() {
  in_.reset();
  collect_until([] { return false; });
  int status = 0;
  rusage usage{};
  wait_until("the exit of " + name_, [&] { return ::wait4(pid_, &status, WNOHANG, &usage) == pid_; });
  reaped_ = true;
  for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
    outcome_.processor_seconds += static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6;
  }
  outcome_.peak_bytes = static_cast<double>(usage.ru_maxrss) * 1024;
  outcome_.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return outcome_;
}

Outcome run(const Words& command, const Setting& setting) { return Child(command, setting).finish(); }

std::string run_ok(const Words& command, const Setting& setting) {
  const Outcome outcome = run(command, setting);
  if (outcome.status == 0) return outcome.out;
  throw std::runtime_error(command[0] + " exited with " + std::to_string(outcome.status) + "\n" +
                           outcome.out + outcome.err);
}

Words stackshot(const Words& arguments) { return Words{stackshot_path()} + arguments; }

void wait_until(const std::string& what, const std::function<bool()>& condition) {
  const auto deadline = Clock::now() + kPatience;
  while (!condition()) {
    if (Clock::now() > deadline) throw std::runtime_error("gave up waiting for " + what);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool is_installed(const std::string& program) {
  return run({"sh", "-c", "command -v \"$0\"", program}).status == 0;
}

}  // namespace stackshot::test
