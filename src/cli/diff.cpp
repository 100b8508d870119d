#include "stackshot/analysis/compare/diff.hpp"

#include <fmt/format.h>

#include <charconv>

#include "page_name.hpp"
#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/report.hpp"
#include "stackshot/cli/selection.hpp"
#include "stackshot/knowledge/signals.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/writing_door.hpp"
#include "stackshot/views/formats/compare_json.hpp"
#include "stackshot/views/html/diff_page.hpp"
#include "stackshot/views/text/compare.hpp"

namespace stackshot::cli {
namespace {

constexpr int kExitSlower = 3;

/// A bare 0.2 could mean a fifth or a five-hundredth, so the sign is required.
std::optional<double> slowdown_limit(const Arguments& arguments) {
  const std::optional<std::string> given = arguments.text("fail-if-slower");
  if (!given) return std::nullopt;
  double percent = -1;
  const std::string_view rest = std::from_chars(given->data(), given->data() + given->size(), percent).ptr;
  if (rest != "%" || !(percent >= 0 && percent <= 1e6))
    throw UsageError(fmt::format("--fail-if-slower cannot be '{}'", *given),
                     "Give a percentage, such as 20%.");
  for (const char* option : {"focus", "ignore", "thread", "rank", "state", "from", "to"}) {
    if (!arguments.has(option)) continue;
    throw UsageError(fmt::format("--fail-if-slower judges whole runs, and --{} counts only a part", option),
                     "To judge a part of a program, record it between two signals (record --signals).");
  }
  return percent / 100;
}

void check_can_be_judged(const Measured& side, const std::string& path) {
  if (!side.runs.has_seconds()) {
    throw Error(fmt::format("cannot judge the speed: {} {}", path, side.runs.why_no_seconds),
                kHowToGetSeconds);
  }
  if (!side.runs.failure) return;
  const Process& process = side.profile.recording.processes[*side.runs.failure];
  throw Error(fmt::format("cannot judge the speed: in {}, {} {}", path, process.command,
                          process.exit->signal
                              ? "ended by " + signal_name(*process.exit->signal)
                              : fmt::format("exited with status {}", process.exit->status.value_or(0))),
              "A command that failed may not have done all its work. Mend it, and record it again.");
}

int run_diff(const Arguments& arguments) {
  if (arguments.operands.size() != 2) {
    throw UsageError("diff needs two recordings",
                     "Give the one from before the change, then the one from after. For several runs on a "
                     "side, give a folder that holds them.");
  }
  const Selection selection = selection_from(arguments);
  refuse_owner(selection, "diff");
  const TextStyle style = text_style_from(arguments);
  const std::optional<double> limit = slowdown_limit(arguments);
  const std::optional<std::string> output = arguments.text("output");
  if (output) check_page_name(*output, arguments.operands);
  const Recording before = load_recordings({arguments.operands[0]});
  const Recording after = load_recordings({arguments.operands[1]});
  const auto [base, changed] = analyze_alike(before, after, selection);
  const Diff diff = compare(base, changed);
  if (limit) {
    check_can_be_judged(diff.base, arguments.operands[0]);
    check_can_be_judged(diff.changed, arguments.operands[1]);
  }
  if (output) write_atomically(*output, diff_html(diff, style));
  print(arguments.has("json") ? diff_json(diff, base, changed, limit, style.top, print)
                              : diff_text(diff, style, limit));
  return limit && judge(*diff.slowdown, *limit) == Judgement::too_slow ? kExitSlower : 0;
}

}  // namespace

Command diff_command() {
  std::vector<OptionGroup> groups = report_options();
  groups.insert(groups.begin(),
                {"Guarding CI",
                 {{"fail-if-slower", 0, "PERCENT",
                   "Exit with 3 where NEW takes over this much longer, such as 20%. Exit with 1 where a side "
                   "has no seconds, or its command failed."}}});
  groups.insert(
      groups.begin(),
      {"Page", {{"output", 'o', "OUT", "Also write an HTML page, with a flame graph of the change."}}});
  return {.name = "diff",
          .summary = "Compare the recordings from before and after a change",
          .usages = {"BASE NEW [options]"},
          .description =
              "Says how much faster or slower the job became, and lists the lines by the change in their "
              "seconds, also where an edit moved them. Seconds need a whole run, or a window between two "
              "signals, on both sides. Otherwise shares are compared. A side may be a folder with several "
              "runs of one job, whose spread then decides what is noise.",
          .groups = std::move(groups),
          .examples = {{"stackshot diff before.shot after.shot", "Did the fix work, and what is next?"},
                       {"stackshot diff before.shot after.shot --by function", "The same, by function."},
                       {"stackshot diff base/ new/ --fail-if-slower 20%",
                        "Fail a CI job, judging by several runs on each side."}},
          .run = run_diff};
}

}  // namespace stackshot::cli
