#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "stackshot/manual/manual.hpp"
#include "stackshot/support/markup.hpp"

namespace stackshot::manual {
namespace {

/// How each shell completes an option's value. Empty where only the user can know it.
struct ValueCompleter {
  std::string bash;
  std::string zsh;
};

ValueCompleter completer_for(const std::string& value) {
  if (value == "FILE" || value == "OUT") return {"_filedir", "_files"};
  if (value == "DIR") return {"_filedir -d", "_files -/"};
  if (value.starts_with("PID")) return {"_pids", "_pids"};
  if (std::ranges::any_of(value, [](unsigned char letter) { return std::isupper(letter) != 0; })) return {};
  const std::string words = replace_each(value, {{"|", " "}});
  return {fmt::format("_stackshot_offer '{}'", words), fmt::format("({})", words)};
}

std::vector<cli::Option> options_of(const cli::Command& command) {
  std::vector<cli::Option> options = {{"help", 'h', "", "Show the options and examples."}};
  for (const cli::OptionGroup& group : command.groups) {
    options.insert(options.end(), group.options.begin(), group.options.end());
  }
  return options;
}

bool reads_recordings(const cli::Command& command) {
  return std::ranges::any_of(command.usages, [](const std::string& usage) {
    return usage.find("FILE...") != std::string::npos || usage.starts_with("BASE");
  });
}

std::string shell_word(std::string_view text) { return "'" + replace_each(text, {{"'", R"('\'')"}}) + "'"; }

std::string zsh_option(const cli::Option& option, const std::string& form) {
  const auto escaped = [](std::string_view text) {
    return replace_each(text, {{"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
  };
  std::string spec = option.repeatable ? "*" : "";
  if (!option.repeatable && option.letter != 0) spec = fmt::format("(-{} --{})", option.letter, option.name);
  spec += form;
  if (!option.value.empty()) spec += form.starts_with("--") ? "=" : "+";
  spec += fmt::format("[{}]", escaped(option.help.substr(0, option.help.find(". "))));
  if (!option.value.empty())
    spec += fmt::format(":{}:{}", escaped(option.value), completer_for(option.value).zsh);
  return "        " + shell_word(spec) + "\n";
}

}  // namespace

std::string bash_commands(const std::vector<cli::Command>& commands) {
  std::string names;
  std::string cases;
  for (const cli::Command& command : commands) {
    names += command.name + " ";
    std::string flags;
    std::string values;
    for (const cli::Option& option : options_of(command)) {
      flags += fmt::format("--{} ", option.name);
      if (option.value.empty()) continue;
      const std::string letter = option.letter != 0 ? fmt::format("-{} | ", option.letter) : "";
      values += fmt::format("        {}--{}) {} ;;\n", letter, option.name, completer_for(option.value).bash);
    }
    cases += fmt::format(
        "    {})\n      case $prev in\n{}        *) _stackshot_option_or_file '{}' {} ;;\n      esac\n      "
        ";;\n",
        command.name, values, flags, reads_recordings(command) ? "'@(shot|shot.zst)'" : "");
  }
  return fmt::format("{}    *) _stackshot_offer '{}help' ;;", cases, names);
}

std::string zsh_commands(const std::vector<cli::Command>& commands) {
  std::string names;
  std::string cases;
  for (const cli::Command& command : commands) {
    names += "        " + shell_word(command.name + ":" + command.summary) + "\n";
    cases += fmt::format("    {})\n      specs=(\n", command.name);
    for (const cli::Option& option : options_of(command)) {
      cases += zsh_option(option, "--" + option.name);
      if (option.letter != 0) cases += zsh_option(option, fmt::format("-{}", option.letter));
    }
    if (reads_recordings(command)) cases += "        '*:recording:_files -g \"*.shot(|.zst)(-.)\"'\n";
    cases += "      )\n      ;;\n";
  }
  return fmt::format("{}    *)\n      subcommands=(\n{}      )\n      ;;", cases, names);
}

}  // namespace stackshot::manual
