#include <algorithm>

#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/report.hpp"
#include "stackshot/cli/selection.hpp"
#include "stackshot/recording/names.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/views/formats/json.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot::cli {
namespace {

int run_annotate(const Arguments& arguments) {
  const std::vector<std::string>& operands = arguments.operands;
  if (operands.empty() || is_recording_name(operands.front())) {
    throw UsageError("annotate needs a function or a source file first",
                     "Give its name, then any recordings.");
  }
  Selection selection = selection_from(arguments);
  selection.by = RankBy::site;
  const TextStyle style = text_style_from(arguments);
  const Recording recording = load_recordings({operands.begin() + 1, operands.end()});
  const Profile profile = analyze(recording, selection);
  const SiteGroup target = find_source(profile, operands.front());
  if (std::ranges::none_of(target.sites, [&](Id site) { return profile.sites[site].file.has_value(); })) {
    throw Error("there is no line information for " + target.label,
                "Build it with -g and record again. `stackshot callers` shows its calls without.");
  }
  print(arguments.has("json") ? annotation_json(profile, target, print)
                              : annotation_text(profile, target, style));
  return 0;
}

}  // namespace

Command annotate_command() {
  return {
      .name = "annotate",
      .summary = "Print source with each line's share",
      .usages = {"FUNCTION|SOURCE [FILE...] [options]"},
      .description =
          "Prints a function or a source file, with the share of samples that each line is on and the share "
          "where it is innermost. Where the file has changed or is not on this machine, the lines that the "
          "recording holds are shown.",
      .groups = report_options(),
      .examples = {{"stackshot annotate refine", "One function."},
                   {"stackshot annotate model.stan slow.shot", "A whole file."}},
      .run = run_annotate};
}

}  // namespace stackshot::cli
