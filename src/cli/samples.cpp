#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/report.hpp"
#include "stackshot/cli/selection.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/views/json.hpp"
#include "stackshot/views/text.hpp"

namespace stackshot::cli {
namespace {

int run_samples(const Arguments& arguments) {
  const Selection selection = selection_from(arguments);
  const TextStyle style = text_style_from(arguments);
  const Recording recording = load_recordings(arguments.operands);
  const Profile profile = analyze(recording, selection);
  print(arguments.has("json") ? samples_json(profile, profile.listed)
                              : samples_text(profile, profile.matched, style));
  return 0;
}

}  // namespace

Command samples_command() {
  return {.name = "samples",
          .summary = "Read whole stacks, with the source at each level",
          .usages = {"[FILE...] [options]"},
          .description = "Prints whole stacks, innermost frame first.",
          .groups = report_options(),
          .examples = {{"stackshot samples --json", "Every sample, for a script."}},
          .run = run_samples};
}

}  // namespace stackshot::cli
