#include "stackshot/cli/selection.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <limits>

#include "stackshot/recording/merge.hpp"
#include "stackshot/recording/names.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::cli {
namespace {

constexpr int kMostRank = 10'000'000;

std::vector<Pattern> patterns(const Arguments& arguments, const std::string& name) {
  std::vector<Pattern> result;
  for (const std::string& text : arguments.all(name)) result.emplace_back(text, "--" + name);
  return result;
}

/// The enumerator whose name, among `names` in the enumeration's order, the option gives.
template <typename Enum>
std::optional<Enum> choice(const Arguments& arguments, const std::string& option,
                           const std::vector<std::string>& names) {
  const auto given = arguments.text(option);
  if (!given) return std::nullopt;
  const auto name = std::ranges::find(names, *given);
  if (name == names.end()) {
    throw UsageError(fmt::format("--{} cannot be '{}'", option, *given),
                     fmt::format("Give one of {}.", joined(names, ", ")));
  }
  return static_cast<Enum>(name - names.begin());
}

std::vector<int> ranks(const Arguments& arguments) {
  std::vector<int> result;
  for (const std::string& given : arguments.all("rank")) {
    for (const std::string_view range : split(given, ',')) {
      const std::vector<std::string_view> ends = split(range, '-');
      const int first = parse_integer<int>(ends.front()).value_or(-1);
      const int last = parse_integer<int>(ends.back()).value_or(-1);
      if (ends.size() > 2 || first < 0 || last < first || last > kMostRank) {
        throw UsageError(fmt::format("--rank cannot be '{}'", given),
                         fmt::format("Give ranks up to {}, such as 0 or 1-3,7.", kMostRank));
      }
      for (int rank = first; rank <= last; ++rank) result.push_back(rank);
    }
  }
  return result;
}

std::string newest_recording() {
  namespace fs = std::filesystem;
  std::optional<std::pair<fs::file_time_type, std::string>> newest;
  std::error_code error;
  for (const std::string& name : recordings_in(".")) {
    std::pair candidate(fs::last_write_time(name, error), name);
    if (!newest || candidate > *newest) newest = std::move(candidate);
  }
  if (!newest) {
    throw Error("there is no recording (*.shot, *.shot.zst) in this folder",
                "Name one, or make one with `stackshot -p PID` or `stackshot -- COMMAND`.");
  }
  return newest->second;
}

}  // namespace

OptionGroup selection_options() {
  return {
      "Choosing what counts",
      {{"by", 0, "site|function|module|address|process|thread",
        "What is ranked. Each counts once per sample."},
       {"focus", 0, "REGEX",
        "Only samples with a matching function, file or module. Repeated: matches in that order, from the "
        "outside in.",
        true},
       {"relative", 0, "", "Make shares relative to the samples that pass --focus."},
       {"ignore", 0, "REGEX", "Leave out samples with a matching frame.", true},
       {"hide", 0, "REGEX", "Remove matching frames, so that their time goes to the caller.", true},
       {"thread", 0, "NAME|TID", "Count only this thread. `main` is each process's first.", true},
       {"rank", 0, "R", "Count only these MPI ranks, such as 0 or 1-3,7.", true},
       {"state", 0, "running|blocked|stopped", "Count only samples in this state."},
       {"from", 0, "T", "Count only samples taken at least T after the window opened."},
       {"to", 0, "T", "Count only samples taken at most T after the window opened."},
       {"idle", 0, "", "Count idle threads too."},
       {"thread-time", 0, "", "Give shares of all threads' time, waiting included, not of the wall clock."},
       {"mine", 0, "REGEX", "Which source paths are your own code.", true},
       {"interpreter-frames", 0, "", "Show an interpreter's own C frames, and no Python or R frames."},
       {"all", 0, "", "Fold nothing, and give the details of the sampling."},
       {"full-names", 0, "", "Shorten no names or paths."},
       {"top", 0, "N", "Show at most N rows."}}};
}

Option json_option() { return {"json", 0, "", "Print one JSON object."}; }

Selection selection_from(const Arguments& arguments) {
  // RankBy's names, then Owner's.
  constexpr int kKindsOfCode = 4;
  const int by = choice<int>(arguments, "by", {"site", "function", "module", "address", "process", "thread"})
                     .value_or(0);
  Selection selection{.by = by < kKindsOfCode ? static_cast<RankBy>(by) : RankBy::site,
                      .focus = patterns(arguments, "focus"),
                      .relative = arguments.has("relative"),
                      .ignore = patterns(arguments, "ignore"),
                      .hide = patterns(arguments, "hide"),
                      .threads = arguments.all("thread"),
                      .ranks = ranks(arguments),
                      .state = choice<ThreadState>(arguments, "state", {"running", "blocked", "stopped"}),
                      .from = arguments.seconds("from"),
                      .to = arguments.seconds("to"),
                      .idle = arguments.has("idle"),
                      .mine = patterns(arguments, "mine"),
                      .full_names = arguments.has("full-names"),
                      .interpreter_frames = arguments.has("interpreter-frames"),
                      .thread_time = arguments.has("thread-time")};
  if (by >= kKindsOfCode) selection.owner = static_cast<Owner>(by - kKindsOfCode);
  if (selection.from && selection.to && *selection.from > *selection.to) {
    throw UsageError("--from is later than --to", "Both count from the start of the window.");
  }
  return selection;
}

void refuse_owner(const Selection& selection, std::string_view command) {
  if (!selection.owner) return;
  throw UsageError(fmt::format("{} ranks code, not processes or threads", command),
                   "Use `stackshot report --by process` or `--by thread`, then choose one with --thread.");
}

TextStyle text_style_from(const Arguments& arguments, bool for_terminal) {
  TextStyle style{.unfolded = arguments.has("all")};
  if (const auto top = arguments.integer("top", 1, std::numeric_limits<int>::max())) {
    style.top = static_cast<std::size_t>(*top);
  }
  if (for_terminal) {
    winsize size{};
    if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
      style.width = std::max<std::size_t>(size.ws_col, kLeastWidth);
    }
    const char* no_colour = std::getenv("NO_COLOR");
    const char* terminal = std::getenv("TERM");
    style.colour = (no_colour == nullptr || *no_colour == '\0') &&
                   (terminal == nullptr || std::string_view(terminal) != "dumb");
  }
  if (arguments.has("full-names")) style.width = kUnlimitedWidth;
  return style;
}

TextStyle text_style_from(const Arguments& arguments) {
  TextStyle style = text_style_from(arguments, ::isatty(STDOUT_FILENO) != 0);
  style.spill = print;
  return style;
}

std::vector<std::string> recording_paths(const std::vector<std::string>& files) {
  if (!files.empty()) return files;
  const std::string newest = newest_recording();
  tell("reading " + newest);
  return {newest};
}

Recording load_recordings(const std::vector<std::string>& files) {
  return merge_files(expand_folders(recording_paths(files))).for_reading();
}

}  // namespace stackshot::cli
