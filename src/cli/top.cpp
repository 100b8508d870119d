#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "full_screen.hpp"
#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/selection.hpp"
#include "stackshot/cli/targets.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/sampler/schedule.hpp"
#include "stackshot/session/output_name.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot::cli {
namespace {

constexpr std::int64_t kUsualInstants = 100;
constexpr std::int64_t kMostKeptInstants = 100'000;
constexpr double kUsualRate = 10;
constexpr auto kRefresh = std::chrono::milliseconds(500);
constexpr auto kMessageTime = std::chrono::seconds(5);
/// However slow a ranking is to make, sampling gets this many times as long.
constexpr int kSamplingPerRefresh = 10;

/// Whole rows give way, the weakest first, until the report fits.
std::string report_within(const Profile& profile, TextStyle style, std::size_t height) {
  style.top = std::min(style.top.value_or(height), height);
  while (true) {
    std::string text = report_text(profile, style, "");
    const auto lines = static_cast<std::size_t>(std::ranges::count(text, '\n'));
    if (lines <= height || *style.top <= 1) return text;
    *style.top -= std::clamp<std::size_t>((lines - height) / 3, 1, *style.top - 1);
  }
}

class Top {
 public:
  explicit Top(const Arguments& arguments)
      : arguments_(arguments),
        selection_(selection_from(arguments)),
        output_(arguments.text("output").value_or(kDefaultOutput)),
        unfolded_(text_style_from(arguments).unfolded),
        sampler_(targets_from(arguments),
                 arguments.number("rate", kLeastRate, kMostRate).value_or(kUsualRate),
                 static_cast<std::size_t>(
                     arguments.integer("samples", 1, kMostKeptInstants).value_or(kUsualInstants)),
                 symbols_from(arguments)) {}

  /// Gives the files that were saved.
  std::vector<std::string> run() {
    FullScreen screen;
    draw();
    while (true) {
      const FullScreen::Input input =
          screen.wait(mode_ == Mode::live ? std::optional(sampler_.due()) : std::nullopt);
      if (input.quit) return saved_;
      if (input.resumed && mode_ == Mode::live) reset();
      if (mode_ == Mode::live) sample();
      for (const char key : input.keys) {
        if (key == 'q') return saved_;
        press(key);
      }
      if (input.resized || input.resumed || !input.keys.empty()) draw();
    }
  }

 private:
  enum class Mode : std::uint8_t { live, paused, ended };

  void sample() {
    sampler_.advance();
    if (sampler_.has_ended()) mode_ = Mode::ended;
    const Time began = Clock::now();
    if (began < next_refresh_ && mode_ == Mode::live) return;
    shown_ = sampler_.recording();
    draw();
    next_refresh_ = began + std::max<Duration>(kRefresh, (Clock::now() - began) * kSamplingPerRefresh);
  }

  void press(char key) {
    message_.clear();
    const bool toggles = key == 'p' || key == ' ';
    if (mode_ == Mode::paused && sampler_.has_ended()) mode_ = Mode::ended;
    if (toggles && mode_ == Mode::live) {
      mode_ = Mode::paused;
    } else if ((toggles || key == 'r') && mode_ != Mode::ended) {
      // A recording is one unbroken window, so what came before a pause cannot stay in it.
      reset();
    } else if (key == 'a') {
      unfolded_ = !unfolded_;
    } else if (key == 's') {
      message_ = save_shown();
      message_until_ = Clock::now() + kMessageTime;
    }
  }

  void reset() {
    sampler_.reset();
    shown_ = {};
    mode_ = Mode::live;
  }

  /// Gives what to tell the user, since a failure must not cost the samples.
  std::string save_shown() {
    if (shown_.samples.empty()) return "there is nothing to save yet";
    const Process& process = shown_.processes.front();
    const OutputName first = output_name(output_, {process.command, process.pid, process.host, process.rank});
    OutputName name = first;
    std::error_code absent;
    for (unsigned number = 2; std::filesystem::exists(std::filesystem::symlink_status(name.path, absent));
         ++number)
      name = chosen_recording_name(window_name(first.path, number));
    try {
      save(shown_, name);
    } catch (const Error& error) {
      return error.what();
    }
    return "saved " + saved_.emplace_back(name.path);
  }

  std::string bottom_line() const {
    if (!message_.empty() && Clock::now() < message_until_) return message_;
    if (mode_ == Mode::ended) return "EXITED  q quit  s save  a all";
    return mode_ == Mode::live ? "LIVE  q quit  p pause  r reset  s save  a all"
                               : "PAUSED  q quit  p start again  s save  a all";
  }

  std::string body(FullScreen::Size size) const {
    if (size.width < kLeastWidth) return clip(fmt::format("Widen to {} columns.", kLeastWidth), size.width);
    if (shown_.samples.empty() && mode_ != Mode::ended) return "No samples yet.";
    TextStyle style = text_style_from(arguments_);
    style.width = size.width;
    style.unfolded = unfolded_;
    return report_within(analyze(shown_, selection_), style, size.height);
  }

  void draw() const {
    const FullScreen::Size size = FullScreen::body_size();
    FullScreen::draw(body(size), clip(" " + bottom_line() + " ", size.width));
  }

  const Arguments& arguments_;
  Selection selection_;
  std::string output_;
  bool unfolded_;
  LiveSampler sampler_;
  Recording shown_;
  Mode mode_ = Mode::live;
  Time next_refresh_;
  std::string message_;
  Time message_until_;
  std::vector<std::string> saved_;
};

int run_top(const Arguments& arguments) {
  targets_from(arguments);
  expand_name(arguments.text("output").value_or(""),
              {});  // Refuses a bad name before there are samples to lose.
  FullScreen::check_available();
  for (const std::string& path : Top(arguments).run()) tell("saved " + path);
  return 0;
}

}  // namespace

Command top_command() {
  return {
      .name = "top",
      .summary = "Show the ranking live, over the newest instants",
      .usages = {"-p PID[,PID...] [options]"},
      .description =
          "Samples without end, and keeps the ranking of the newest instants on the screen. Keys: p pauses "
          "and "
          "starts again, r forgets the samples so far, s saves them as a recording, a folds or unfolds the "
          "ranking, and q quits.",
      .groups = {target_options(),
                 {"Sampling",
                  {{"samples", 'n', "N", "Rank the last N instants (default 100)."},
                   {"rate", 'r', "HZ", "Take this many instants a second (default 10), up to 1000."},
                   {"output", 'o', "FILE",
                    "Where the key s saves (default %c-%p.shot). A name that is taken gets a number."}}},
                 symbol_options(),
                 selection_options()},
      .examples = {{"stackshot top -p 4242", "Watch the last 10 seconds of a process."},
                   {"stackshot top -p 4242 -r 50 --state running",
                    "The last 2 seconds, without the waiting."}},
      .run = run_top};
}

}  // namespace stackshot::cli
