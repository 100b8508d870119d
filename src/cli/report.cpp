#include "stackshot/cli/report.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/selection.hpp"
#include "stackshot/session/output_name.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/views/formats/json.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot::cli {
namespace {

constexpr std::size_t kMostFilesInSuggestion = 3;

/// The shell words with which another command reads the same samples.
std::string same_samples(const Arguments& arguments, const std::vector<std::string>& paths) {
  if (paths.front().empty()) return {};  // The recording could not be saved.
  std::vector<std::string> words;
  for (const char* name : {"focus", "ignore", "hide", "thread", "rank", "state", "from", "to", "mine"}) {
    for (const std::string& value : arguments.all(name)) {
      words.push_back(fmt::format("--{} {}", name, shell_word(value)));
    }
  }
  for (const char* name : {"interpreter-frames", "thread-time"}) {
    if (arguments.has(name)) words.push_back(fmt::format("--{}", name));
  }
  if (paths.size() > kMostFilesInSuggestion) {
    words.push_back(shell_word(paths.front()) + " ...");
  } else {
    for (const std::string& path : paths)
      words.push_back(shell_word(path.starts_with('-') ? "./" + path : path));
  }
  return joined(words, " ");
}

std::string render(const Recording& recording, const Arguments& arguments,
                   const std::vector<std::string>& paths, const TextStyle& style) {
  const Profile profile = analyze(recording, selection_from(arguments));
  if (arguments.has("json")) return report_json(profile, style.top, style.spill);
  return report_text(profile, style, same_samples(arguments, paths));
}

/// A daemon's first file keeps the name that the user gave, and is easily taken for its newest.
void mention_later_windows(const std::string& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) return;
  const auto first = std::filesystem::last_write_time(path, error);
  unsigned last = 1;
  // An older file is left from another run.
  while (std::filesystem::last_write_time(window_name(path, last + 1), error) >= first && !error) ++last;
  if (last > 1)
    tell(fmt::format("{} is the first of {} windows, and {} the last", path, last, window_name(path, last)));
}

int run_report(const Arguments& arguments) {
  check_report_options(arguments);
  const std::vector<std::string> paths = recording_paths(arguments.operands);
  const Recording recording = load_recordings(paths);
  if (paths.size() == 1) mention_later_windows(paths[0]);
  print(render(recording, arguments, paths, text_style_from(arguments)));
  return 0;
}

}  // namespace

std::vector<OptionGroup> report_options() { return {{"Output", {json_option()}}, selection_options()}; }

void check_report_options(const Arguments& arguments) {
  selection_from(arguments);
  text_style_from(arguments);
}

std::string render_report(const Recording& recording, const Arguments& arguments,
                          const std::string& recording_path, bool for_terminal) {
  return render(recording, arguments, {recording_path}, text_style_from(arguments, for_terminal));
}

std::string render_dump(const Recording& recording, const Arguments& arguments) {
  Selection selection = selection_from(arguments);
  selection.by = RankBy::site;
  const Profile profile = analyze(recording, selection);
  return arguments.has("json") ? dump_json(profile, print) : dump_text(profile, text_style_from(arguments));
}

Command report_command() {
  return {.name = "report",
          .summary = "Rank the call sites of a recording",
          .usages = {"[FILE...] [options]"},
          .description =
              "Says what to change, and ranks each call site by the share of samples that it is on, which is "
              "about what removing it "
              "would save. Several files are read as one, and a folder stands for the recordings in it. With "
              "none, the newest recording in this folder is "
              "read.",
          .groups = report_options(),
          .examples =
              {{"stackshot report slow.shot", "The findings, then your own lines and the libraries'."},
               {"stackshot report --focus 'malloc|free|operator new'", "How much is allocation, and where."},
               {"stackshot report --focus solve --focus dgemm", "How much is dgemm anywhere under solve."},
               {"stackshot report run.*.shot", "All ranks of an MPI job, with each site's spread."}},
          .run = run_report};
}

}  // namespace stackshot::cli
