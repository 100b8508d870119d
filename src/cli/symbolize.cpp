#include <fmt/format.h>
#include <fmt/ranges.h>

#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/targets.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/recording/names.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/privacy.hpp"
#include "stackshot/symbols/later_symbols.hpp"

namespace stackshot::cli {
namespace {

std::string what_was_added(const LaterSymbols& result) {
  std::vector<std::string> parts;
  if (!result.improved.empty())
    parts.push_back(fmt::format("names or lines in {}", fmt::join(result.improved, ", ")));
  if (result.sources > 0)
    parts.push_back(fmt::format("the source of {} file{}", result.sources, result.sources == 1 ? "" : "s"));
  return parts.empty() ? "nothing" : fmt::format("{}", fmt::join(parts, ", and "));
}

int run_symbolize(const Arguments& arguments) {
  const auto output = arguments.text("output");
  if (arguments.operands.empty())
    throw UsageError("symbolize needs a recording", "Give its file: stackshot symbolize FILE");
  const std::vector<std::string> paths = expand_folders(arguments.operands);
  if (output && paths.size() > 1)
    throw UsageError("-o takes the result of one recording",
                     "Without -o, each file is replaced by its result.");
  const SymbolOptions options = symbols_from(arguments);
  if (output) check_replaceable(*output);
  for (const std::string& path : paths) {
    const SeparateInputs inputs;
    const LaterSymbols result = add_later_symbols(load(path), options);
    for (const std::string& problem : result.problems) tell(problem);
    if (output || !result.improved.empty() || result.sources > 0)
      save(result.recording, output.value_or(path));
    tell(fmt::format("{}: added {}", output.value_or(path), what_was_added(result)));
  }
  return 0;
}

}  // namespace

Command symbolize_command() {
  OptionGroup symbols = symbol_options();
  // Values and command lines can be read only while the program runs.
  std::erase_if(symbols.options,
                [](const Option& option) { return option.name == "args" || option.name == "command-lines"; });
  return {
      .name = "symbolize",
      .summary = "Add names, lines and source to a saved recording",
      .usages = {"FILE... [options]", "FILE -o OUT [options]"},
      .description =
          "Adds what a recording lacks, once the debug files or the source are at hand, so that the job need "
          "not run again. Each file must have the build ID of the one that ran, and a debug file alone will "
          "do. Nothing that the recording has is lost.",
      .groups = {{"Output", {{"output", 'o', "OUT", "Save the result here, and leave FILE as it is."}}},
                 std::move(symbols)},
      .examples = {{"stackshot symbolize run.shot --debug-dir ~/symbols",
                    "Name a stripped program's frames."},
                   {"stackshot symbolize run.shot --source-map /build=$HOME/app -o full.shot",
                    "Add source that is somewhere else now."}},
      .run = run_symbolize};
}

}  // namespace stackshot::cli
