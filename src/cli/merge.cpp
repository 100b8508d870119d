#include "stackshot/recording/merge.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <filesystem>

#include "stackshot/cli/commands.hpp"
#include "stackshot/knowledge/command_lines.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/recording/names.hpp"
#include "stackshot/session/output_name.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot::cli {
namespace {

/// One merge on each node must not write one name, and only the host tells them apart.
std::string merged_name(const std::string& pattern) {
  if (replace_each(pattern, {{"%%", ""}, {"%h", ""}}).find('%') != std::string::npos)
    throw UsageError(fmt::format("--output cannot be '{}'", pattern), "After % write h (host) or another %.");
  utsname machine{};
  ::uname(&machine);
  return expand_name(pattern, {.host = machine.nodename});
}

void check_merge_output(const std::string& output, const std::vector<std::string>& inputs) {
  std::error_code absent;
  if (std::filesystem::exists(output, absent)) {
    for (const std::string& input : inputs) {
      if (!std::filesystem::equivalent(input, output, absent)) continue;
      throw UsageError(fmt::format("{} is one of the inputs, and merge replaces none of those", output),
                       "Give -o another name, outside any folder that is merged.");
    }
  }
  check_replaceable(output);
}

int run_merge(const Arguments& arguments) {
  const auto pattern = arguments.text("output");
  if (arguments.operands.empty() || !pattern) {
    throw UsageError(pattern ? "merge needs recordings" : "merge needs a name for its result",
                     "Give both: stackshot merge FILE... -o OUT");
  }
  const std::string output = merged_name(*pattern);
  const std::vector<std::string> inputs = expand_folders(arguments.operands);
  check_merge_output(output, inputs);
  Merged merged = merge_files(inputs);
  screen_command_lines(merged.recording);
  save(merged, output);
  if (!arguments.has("quiet")) {
    tell(fmt::format("saved {}: {} from {}", output, counted(merged.recording.samples.size(), "sample"),
                     counted(merged.files - merged.unreadable, "recording")));
  }
  return 0;
}

}  // namespace

Command merge_command() {
  return {
      .name = "merge",
      .summary = "Make one recording from many",
      .usages = {"FILE... -o OUT [options]"},
      .description =
          "Saves the recordings, or those in a folder, as one that every command reads exactly as it reads "
          "them together. Code that they share is stored once, and the result can be merged again. A file "
          "that cannot be read is left out with a warning. The inputs stay as they are.",
      .groups = {{"Output",
                  {{"output", 'o', "OUT",
                    "Save here: %h is this host. A name that ends in .zst is compressed."},
                   {"quiet", 'q', "", "Print only warnings and errors."},
                   command_lines_option()}}},
      .examples = {{"stackshot merge run.*.shot -o run.shot.zst", "All ranks in one small file."},
                   {"stackshot merge /tmp/ranks -q -o nodes/%h.shot.zst",
                    "Run once on each node, to gather its ranks."}},
      .run = run_merge};
}

}  // namespace stackshot::cli
