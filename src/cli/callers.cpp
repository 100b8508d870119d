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

int run_callers(const Arguments& arguments) {
  const std::vector<std::string>& operands = arguments.operands;
  if (operands.empty() || is_recording_name(operands.front())) {
    throw UsageError("callers needs a site first",
                     "Give FILE:LINE or a function's name, then any recordings.");
  }
  const Selection selection = selection_from(arguments);
  refuse_owner(selection, "callers");
  const TextStyle style = text_style_from(arguments);
  const Recording recording = load_recordings({operands.begin() + 1, operands.end()});
  const Profile profile = analyze(recording, selection);
  const SiteGroup target = find_site(profile, operands.front());
  print(arguments.has("json") ? callers_json(profile, target, print) : callers_text(profile, target, style));
  return 0;
}

}  // namespace

Command callers_command() {
  return {.name = "callers",
          .summary = "Show what leads to a site and what it leads to",
          .usages = {"SITE [FILE...] [options]"},
          .description =
              "Lists the sites next to SITE on the stacks, each with the share of samples that have that "
              "call. SITE "
              "is FILE:LINE, with any unambiguous end of the path, or a function's name.",
          .groups = report_options(),
          .examples = {{"stackshot callers malloc", "Which of your lines allocate."},
                       {"stackshot callers mesh.cpp:88 slow.shot",
                        "Who reaches this line, and where its time goes."}},
          .run = run_callers};
}

}  // namespace stackshot::cli
