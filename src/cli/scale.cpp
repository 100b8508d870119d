#include "stackshot/analysis/compare/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <list>
#include <map>

#include "page_name.hpp"
#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/selection.hpp"
#include "stackshot/knowledge/signals.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/writing_door.hpp"
#include "stackshot/views/formats/compare_json.hpp"
#include "stackshot/views/html/scale_page.hpp"
#include "stackshot/views/text/compare.hpp"

namespace stackshot::cli {
namespace {

constexpr double kLeastSize = 1e-9;
constexpr double kMostSize = 1e15;
constexpr const char* kScaleExample = "stackshot scale 1000=a.shot 2000=b.shot 4000=c.shot";

/// A size that is given again has several runs.
std::map<double, std::vector<std::string>> paths_by_size(const std::vector<std::string>& operands) {
  std::map<double, std::vector<std::string>> paths;
  for (const std::string& operand : operands) {
    double size = 0;
    const std::string_view rest = std::from_chars(operand.data(), operand.data() + operand.size(), size).ptr;
    if (!rest.starts_with('=') || rest.size() == 1 || !(size >= kLeastSize && size <= kMostSize)) {
      throw UsageError(
          fmt::format("'{}' is not SIZE=FILE, with a size from {:g} to {:g}", operand, kLeastSize, kMostSize),
          fmt::format("For example: {}", kScaleExample));
    }
    paths[size].emplace_back(rest.substr(1));
  }
  if (paths.size() < 2)
    throw UsageError("scale needs recordings at two or more sizes",
                     fmt::format("For example: {}", kScaleExample));
  return paths;
}

/// A status may be a program's answer, and only gets a warning. A signal has cut its work short.
void check_is_whole(const Measured& side, const std::string& paths) {
  if (!side.runs.has_seconds())
    throw Error(fmt::format("scale needs seconds, but {} {}", paths, side.runs.why_no_seconds),
                kHowToGetSeconds);
  if (!side.runs.failure) return;
  const Process& process = side.profile.recording.processes[*side.runs.failure];
  if (!process.exit->signal) return;
  throw Error(fmt::format("in {}, {} ended by {}, so its seconds are too few", paths, process.command,
                          signal_name(*process.exit->signal)),
              "Leave that size out, or record it again.");
}

int run_scale(const Arguments& arguments) {
  const auto paths = paths_by_size(arguments.operands);
  const std::optional<double> at = arguments.number("at", kLeastSize, kMostSize);
  const Selection selection = selection_from(arguments);
  refuse_owner(selection, "scale");
  const TextStyle style = text_style_from(arguments);
  const std::optional<std::string> output = arguments.text("output");
  for (const auto& [size, files] : paths) {
    if (output) check_page_name(*output, files);
  }

  std::list<Recording> recordings;
  std::vector<Profile> shown;
  shown.reserve(paths.size());
  for (const auto& [size, files] : paths)
    shown.push_back(as_shown(analyze(recordings.emplace_back(load_recordings(files)), selection)));
  const bool all_by_wall =
      std::ranges::all_of(shown, [](const Profile& one) { return one.wall.has_value(); });
  std::vector<double> sizes;
  std::vector<Measured> sides;
  for (const auto& [size, files] : paths) {
    Profile& profile = shown[sizes.size()];
    sides.emplace_back(all_by_wall || !profile.wall ? std::move(profile)
                                                    : reselect(std::move(profile), selection));
    check_is_whole(sides.back(), joined(files, ", "));
    sizes.push_back(size);
  }
  const Scale scale = find_scale(std::move(sizes), std::move(sides), at);
  if (output) write_atomically(*output, scale_html(scale, style));
  print(arguments.has("json") ? scale_json(scale, style.top, print) : scale_text(scale, style));
  return 0;
}

}  // namespace

Command scale_command() {
  return {.name = "scale",
          .summary = "Find how each line's seconds grow with a size",
          .usages = {"SIZE=FILE SIZE=FILE... [--at SIZE] [options]"},
          .description =
              "Fits each line's seconds to a power of the size, with a 95% interval, and says where the "
              "samples cannot tell or a power does not fit. Each FILE is a whole run, a window between two "
              "signals, or a folder of ranks or runs. A size that is given again has several runs. The size "
              "may be a count of threads or ranks, which shows the lines that do not speed up.",
          .groups = {{"Output",
                      {{"at", 0, "SIZE", "Rank the lines by the seconds that they would take at this size."},
                       {"output", 'o', "OUT", "Also write an HTML page, with a plot on log axes."},
                       json_option()}},
                     selection_options()},
          .examples = {{fmt::format("{} --at 100000", kScaleExample), "What will hurt at full size?"},
                       {"stackshot scale 1=a.shot 4=b.shot 16=c.shot -o threads.html",
                        "Which lines do not speed up with more threads, with a plot."}},
          .run = run_scale};
}

}  // namespace stackshot::cli
