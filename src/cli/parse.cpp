#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "stackshot/cli/command.hpp"
#include "stackshot/support/error.hpp"

namespace stackshot::cli {

namespace po = boost::program_options;

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words) {
  po::options_description known;
  std::map<std::string, bool> repeatable;
  known.add_options()("help,h", "");
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) {
      const std::string names = option.letter != 0 ? option.name + ',' + option.letter : option.name;
      known.add_options()(names.c_str(), new po::untyped_value(/*zero_tokens=*/option.value.empty()));
      repeatable[option.name] = option.repeatable || option.value.empty();
    }
  }

  Arguments arguments;
  const std::string see_help = fmt::format("See `stackshot {} --help`.", command.name);
  const auto dashes = command.launches ? std::ranges::find(words, "--") : words.end();
  if (dashes != words.end()) arguments.launch.assign(dashes + 1, words.end());
  try {
    // An abbreviation that works today would break scripts as soon as a like option is added.
    const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    const po::parsed_options parsed =
        po::command_line_parser(std::vector(words.begin(), dashes)).options(known).style(style).run();
    for (const po::option& given : parsed.options) {
      if (arguments.has(given.string_key) && !repeatable[given.string_key]) {
        throw UsageError(fmt::format("--{} is given more than once", given.string_key), "Give it once.");
      }
      auto& values = given.position_key >= 0 ? arguments.operands : arguments.options[given.string_key];
      values.insert(values.end(), given.value.begin(), given.value.end());
    }
  } catch (const po::error& error) {
    throw UsageError(error.what(), see_help);
  }
  return arguments;
}

}  // namespace stackshot::cli
