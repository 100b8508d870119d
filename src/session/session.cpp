#include "stackshot/session/session.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/recording/memory.hpp"
#include "stackshot/sampler/open_window.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

/// An open window is saved after this many seconds, and whenever it has grown by this factor since. That
/// leaves time for the saving itself before the file has less than half of the window.
constexpr double kFirstPartialSave = 0.5;
constexpr double kGrowthBetweenSaves = 1.5;
/// It is saved too whenever its memory has grown by this factor, since a limit may be about to kill us all.
constexpr double kMemoryBetweenSaves = 1.25;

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
              fmt::format("\rSampling: instant {}{}, {:.1f} s at {:.4g} Hz. Ctrl-C ends it.\x1b[K",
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
  Session(Job& job, Controls& controls, Saver& saver, const SessionOptions& options)
      : job_(job), controls_(controls), saver_(saver), options_(options) {}

  SessionResult run() {
    for (bool again = true; again && wait_for_start();) {
      if (!wait_out_delay()) continue;
      saver_.add(sample_window());
      again = options_.signals && !options_.once;
    }
    return {had_notes_ && !had_samples_, saved_exit_};
  }

 private:
  /// Signals that arrive together have lost their order. They are read as the pair that makes sense now: a
  /// stop and the next start where a window is open, and a whole short window where none is.
  void note(const Events& events) {
    ending_ |= events.quit || events.ended;
    exited_ |= events.ended;
    if (events.quit) saver_.hurry();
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
    opens_late_ = false;
    while (!(started_ && saver_.has_room()) && !ending_) {
      opens_late_ = started_;
      if (started_ && !std::exchange(told_of_backlog_, true))
        tell("windows come faster than they are saved, so some open late or are merged");
      note(controls_.wait(std::nullopt));
    }
    return started_ && (!ending_ || stopped_);
  }

  bool wait_out_delay() {
    if (options_.delay == 0) return true;
    const Time end = Clock::now() + from_seconds(options_.delay);
    while (!is_closing() && Clock::now() < end) note(controls_.wait(end));
    if (stopped_) tell("the window was closed before its delay was over");
    return !is_closing();
  }

  bool is_launch_exiting() const {
    if (options_.launch == nullptr || options_.launch->exit()) return false;
    const auto process = LiveProcess::open(options_.launch->pid());
    return process && process->has_ended();
  }

  bool is_closing() const { return stopped_ || ending_; }

  RawWindow sample_window() {
    OpenWindow window(job_, options_.plan);
    if (options_.signals) tell("window open");
    take_instants(window);
    RawWindow contents = window.contents();
    // A process is gone from procfs a moment before its parent can learn how it ended.
    while (window.found_no_target() && is_launch_exiting()) note(controls_.wait(std::nullopt));
    contents.facts.whole_run =
        options_.launch != nullptr && exited_ && !options_.signals && options_.delay == 0;
    // A window that its plan closed first, or that opened late, holds only a part of the work.
    contents.facts.bracketed = stopped_ && window.due() && options_.delay == 0 && !opens_late_;
    saved_exit_ = options_.launch != nullptr && options_.launch->exit();
    if (saved_exit_) contents.exits[options_.launch->pid()] = *options_.launch->exit();
    had_samples_ |= !contents.instants.empty();
    had_notes_ |= !contents.remarks.notes.empty();
    job_.close_window();
    return contents;
  }

  void save_if_due(OpenWindow& window) {
    const auto resident = static_cast<double>(window.resident());
    const bool has_swollen = resident >= next_save_memory_ && window.elapsed() >= kFirstPartialSave;
    if (window.elapsed() < next_save_ && !has_swollen) return;
    if (window.instants() == 0 || !saver_.wants_partial()) return;
    next_save_ = window.elapsed() * kGrowthBetweenSaves;
    next_save_memory_ = std::max(next_save_memory_, resident * kMemoryBetweenSaves);
    saver_.add_partial(window.contents());
  }

  void take_instants(OpenWindow& window) {
    Progress progress(options_);
    next_save_ = kFirstPartialSave;
    next_save_memory_ = kLargeMemory;
    job_.repeat([&] {
      note(controls_.check());
      // The stop may have come before the last instant was over, and the target have moved on.
      if (stopped_) window.retract();
      if (window.found_no_target()) note({.ended = true});
      const auto due = window.due();
      if (is_closing() || !due) return false;

      save_if_due(window);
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
  Saver& saver_;
  const SessionOptions& options_;

  bool started_ = false;
  bool stopped_ = false;
  bool start_again_ = false;
  bool opens_late_ = false;
  bool ending_ = false;
  bool exited_ = false;
  bool told_of_signals_ = false;
  bool told_of_backlog_ = false;
  bool had_samples_ = false;
  bool had_notes_ = false;
  bool saved_exit_ = false;
  double next_save_ = 0;
  double next_save_memory_ = 0;
};

}  // namespace

SessionResult run_session(Job& job, Controls& controls, Saver& saver, const SessionOptions& options) {
  return Session(job, controls, saver, options).run();
}

}  // namespace stackshot
