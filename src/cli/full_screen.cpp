#include "full_screen.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::cli {
namespace {

constexpr std::initializer_list<int> kSignals = {SIGINT,   SIGTERM, SIGHUP, SIGQUIT,
                                                 SIGWINCH, SIGTSTP, SIGCONT};
constexpr std::size_t kUsualWidth = 80;
constexpr std::size_t kUsualHeight = 24;

// The alternate screen, the cursor, and the wrapping of long lines.
constexpr std::string_view kEnter = "\033[?1049h\033[?25l\033[?7l";
constexpr std::string_view kLeave = "\033[?7h\033[?25h\033[?1049l";

}  // namespace

void FullScreen::check_available() {
  const char* kind = std::getenv("TERM");
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDOUT_FILENO) == 0 ||
      (kind != nullptr && std::string_view(kind) == "dumb")) {
    throw UsageError("top needs a terminal", "In a script or a pipe, use `stackshot record -p PID`.");
  }
}

FullScreen::FullScreen() : blocked_(kSignals) {
  const sigset_t set = signal_set(kSignals);
  signals_ = Descriptor(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_ || ::tcgetattr(STDIN_FILENO, &modes_) != 0) {
    throw Error("cannot take over the terminal: " + system_message(errno), "Use `stackshot record -p PID`.");
  }
  enter();
}

FullScreen::~FullScreen() { leave(); }

void FullScreen::enter() const {
  termios modes = modes_;
  modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  modes.c_cc[VMIN] = 1;
  ::tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  write_all(STDOUT_FILENO, kEnter);
}

void FullScreen::leave() const {
  write_all(STDOUT_FILENO, kLeave);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &modes_);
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
      leave();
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
