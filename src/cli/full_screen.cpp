#include "full_screen.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::cli {
namespace {

constexpr std::initializer_list<int> kFaults = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
constexpr std::size_t kUsualWidth = 80;
constexpr std::size_t kUsualHeight = 24;

// The alternate screen, the cursor, and the wrapping of long lines.
constexpr std::string_view kEnter = "\033[?1049h\033[?25l\033[?7l";
constexpr std::string_view kLeave = "\033[?7h\033[?25h\033[?1049l";

termios modes_before{};  // A signal handler needs them.

void give_terminal_back() {
  write_all(STDOUT_FILENO, kLeave);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &modes_before);
}

void leave_at_fault(int signal) {
  give_terminal_back();
  ::raise(signal);
}

bool has_default_action(int signal) {
  struct sigaction action {};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL;
}

/// All that would end us (signal(7), "Standard signals") and can wait, and those that concern the screen.
sigset_t signals_for_screen() {
  sigset_t taken = signal_set({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP, SIGCONT});
  for (int signal = 1; signal < NSIG; ++signal) {
    if (has_default_action(signal) && std::ranges::count(kFaults, signal) == 0) ::sigaddset(&taken, signal);
  }
  for (const int harmless : {SIGCHLD, SIGURG, SIGTTIN, SIGTTOU}) ::sigdelset(&taken, harmless);
  return taken;
}

}  // namespace

void FullScreen::check_available() {
  const char* kind = std::getenv("TERM");
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDOUT_FILENO) == 0 ||
      (kind != nullptr && std::string_view(kind) == "dumb")) {
    throw UsageError("top needs a terminal", "In a script or a pipe, use `stackshot record -p PID`.");
  }
}

FullScreen::FullScreen() {
  const sigset_t set = signals_for_screen();
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  signals_ = Descriptor(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_ || ::tcgetattr(STDIN_FILENO, &modes_before) != 0) {
    throw Error("cannot take over the terminal: " + system_message(errno), "Use `stackshot record -p PID`.");
  }
  struct sigaction once {};
  once.sa_handler = leave_at_fault;
  once.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int fault : kFaults) {
    if (has_default_action(fault)) ::sigaction(fault, &once, nullptr);
  }
  enter();
}

FullScreen::~FullScreen() { give_terminal_back(); }

void FullScreen::enter() {
  termios modes = modes_before;
  modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  modes.c_cc[VMIN] = 1;
  ::tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  write_all(STDOUT_FILENO, kEnter);
}

FullScreen::Input FullScreen::wait(std::optional<Time> until) {
  std::array<pollfd, 2> sources = {{{STDIN_FILENO, POLLIN, 0}, {signals_.get(), POLLIN, 0}}};
  const std::chrono::nanoseconds left = std::max(until.value_or(Time()) - Clock::now(), Duration());
  const timespec timeout{left.count() / std::nano::den, left.count() % std::nano::den};
  ::ppoll(sources.data(), sources.size(), until ? &timeout : nullptr, nullptr);

  Input input;
  if (sources[0].revents != 0) {
    std::array<char, 64> bytes{};
    const ssize_t size = ::read(STDIN_FILENO, bytes.data(), bytes.size());
    input.quit = size <= 0;
    // The letters in an arrow's or a function key's sequence are no keys of ours.
    if (size > 0) input.keys = split({bytes.data(), static_cast<std::size_t>(size)}, '\033').front();
  }
  for (signalfd_siginfo signal{};
       sources[1].revents != 0 && ::read(signals_.get(), &signal, sizeof signal) > 0;) {
    if (signal.ssi_signo == SIGTSTP) {
      give_terminal_back();
      ::raise(SIGSTOP);
    } else if (signal.ssi_signo == SIGCONT) {
      enter();
      input.resumed = true;
    } else {
      (signal.ssi_signo == SIGWINCH ? input.resized : input.quit) = true;
    }
  }
  return input;
}

FullScreen::Size FullScreen::body_size() {
  winsize size{};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return {size.ws_col > 0 ? size.ws_col : kUsualWidth, (size.ws_row > 0 ? size.ws_row : kUsualHeight) - 1};
}

// Each line is erased as it is written, since clearing the screen first would flicker.
void FullScreen::draw(std::string_view body, std::string_view bottom_line) {
  std::vector<std::string_view> lines = split_lines(body);
  lines.resize(body_size().height);
  std::string frame = "\033[H";
  for (const std::string_view line : lines) frame += fmt::format("\033[K{}\n", line);
  write_all(STDOUT_FILENO, fmt::format("{}\033[K\033[7m{}\033[m", frame, bottom_line));
}

}  // namespace stackshot::cli
