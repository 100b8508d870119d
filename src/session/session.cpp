#include "stackshot/session/session.hpp"

#include <fmt/format.h>

#include "stackshot/sampler/open_window.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

/// One line on a terminal, which rewrites itself and goes when the window closes.
class Progress {
 public:
  explicit Progress(const SessionOptions& options) : options_(options) {}
  Progress(const Progress&) = delete;
  ~Progress() { clear(); }

  void show(const OpenWindow& window) {
    if (!options_.progress || Clock::now() < next_) return;
    next_ = Clock::now() + std::chrono::milliseconds(100);
    const std::string of = options_.plan.instants ? fmt::format(" of {}", *options_.plan.instants) : "";
    write_all(STDERR_FILENO,
              fmt::format("\rSampling: instant {}{}, {:.1f} s at {:.3g} Hz. Ctrl-C ends it.\x1b[K",
                          window.instants(), of, window.elapsed(), window.rate()));
  }

  void clear() const {
    if (options_.progress) write_all(STDERR_FILENO, "\r\x1b[K");
  }

 private:
  const SessionOptions& options_;
  Time next_;
};

class Session {
 public:
  Session(Job& job, Controls& controls, const SessionOptions& options,
          const std::function<void(RawWindow)>& closed)
      : job_(job), controls_(controls), options_(options), closed_(closed) {}

  void run() {
    for (bool again = true; again && wait_for_start();) {
      if (!wait_out_delay()) continue;
      sample_window();
      again = options_.signals && !options_.once;
    }
  }

 private:
  /// Signals that arrive together have lost their order. They are read as the pair that makes sense now: a
  /// stop and the next start where a window is open, and a whole short window where none is.
  void note(const Events& events) {
    ending_ |= events.quit || events.ended;
    exited_ |= events.ended;
    if (!options_.signals) {
      if ((events.start || events.stop) && !std::exchange(told_of_signals_, true)) {
        tell("ignoring SIGUSR1 and SIGUSR2", "Give --signals to open and close windows with them.");
      }
      return;
    }
    if (events.start && !events.stop && started_) tell("a window is already open: SIGUSR2 closes it");
    if (events.stop && !events.start && !started_) tell("no window is open: SIGUSR1 opens one");
    if (started_) {
      stopped_ |= events.stop || events.toggle;
      start_again_ |= events.stop && events.start;
    } else {
      started_ = events.start || events.toggle;
      stopped_ = events.start && events.stop;
    }
  }

  bool wait_for_start() {
    started_ = std::exchange(start_again_, false) || !options_.signals;
    stopped_ = false;
    while (!started_ && !ending_) note(controls_.wait(std::nullopt));
    return started_ && (!ending_ || stopped_);
  }

  bool wait_out_delay() {
    if (options_.delay == 0) return true;
    const Time end = Clock::now() + from_seconds(options_.delay);
    while (!is_closing() && Clock::now() < end) note(controls_.wait(end));
    if (stopped_) tell("the window was closed before its delay was over");
    return !is_closing();
  }

  bool is_closing() const { return stopped_ || ending_; }

  void sample_window() {
    OpenWindow window(job_, options_.plan);
    if (options_.signals) tell("window open");
    take_instants(window);
    RawWindow contents = window.contents();
    contents.facts.whole_run = options_.launched && exited_ && !options_.signals && options_.delay == 0;
    job_.close_window();
    closed_(std::move(contents));
  }

  void take_instants(OpenWindow& window) {
    Progress progress(options_);
    job_.repeat([&] {
      note(controls_.check());
      // The stop may have come before the last instant was over, and the target have moved on.
      if (stopped_) window.retract();
      if (window.found_no_target()) note({.ended = true});
      const auto due = window.due();
      if (is_closing() || !due) return false;

      progress.show(window);
      const Events events = controls_.wait(due);
      if (events.start) progress.clear();
      note(events);
      if (is_closing()) return false;
      window.advance();
      return true;
    });
  }

  Job& job_;
  Controls& controls_;
  const SessionOptions& options_;
  const std::function<void(RawWindow)>& closed_;

  bool started_ = false;
  bool stopped_ = false;
  bool start_again_ = false;
  bool ending_ = false;
  bool exited_ = false;
  bool told_of_signals_ = false;
};

}  // namespace

void run_session(Job& job, Controls& controls, const SessionOptions& options,
                 const std::function<void(RawWindow)>& closed) {
  Session(job, controls, options, closed).run();
}

}  // namespace stackshot
