#include "stackshot/analysis/query/diff.hpp"
#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/report.hpp"
#include "stackshot/cli/selection.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/views/formats/json.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot::cli {
namespace {

int run_diff(const Arguments& arguments) {
  if (arguments.operands.size() != 2) {
    throw UsageError("diff needs two recordings",
                     "Give the one from before the change, then the one from after.");
  }
  const Selection selection = selection_from(arguments);
  refuse_owner(selection, "diff");
  const TextStyle style = text_style_from(arguments);
  const Recording before = load_recordings({arguments.operands[0]});
  const Recording after = load_recordings({arguments.operands[1]});
  const auto [base, changed] = analyze_alike(before, after, selection);
  print(arguments.has("json") ? diff_json(base, changed, style.top, print) : diff_text(base, changed, style));
  return 0;
}

}  // namespace

Command diff_command() {
  return {.name = "diff",
          .summary = "Compare the recordings from before and after a change",
          .usages = {"BASE NEW [options]"},
          .description =
              "Lists the sites by how much their share changed, also where an edit moved their lines. A "
              "change is "
              "marked only where sampling noise cannot explain it. Where both recordings cover a whole run, "
              "seconds are shown too.",
          .groups = report_options(),
          .examples = {{"stackshot diff before.shot after.shot", "Did the fix work, and what is next?"},
                       {"stackshot diff before.shot after.shot --by function", "The same, by function."}},
          .run = run_diff};
}

}  // namespace stackshot::cli
