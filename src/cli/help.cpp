#include <fmt/format.h>

#include <utility>

#include "stackshot/cli/command.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::cli {
namespace {

constexpr std::size_t kWidth = 100;
constexpr std::size_t kHelpColumn = 28;

/// `line` followed by the words of `text`, with further lines indented to `indent`.
std::string wrap(std::string line, std::size_t indent, std::string_view text) {
  std::string result;
  const auto end_line = [&] { result += std::exchange(line, "") + "\n"; };
  if (!line.empty() && line.size() + 2 > indent) end_line();
  for (const std::string_view word : split(text, ' ')) {
    if (line.size() + 1 + word.size() > kWidth) end_line();
    line.resize(line.size() <= indent ? indent : line.size() + 1, ' ');
    line += word;
  }
  end_line();
  return result;
}

std::string option_text(const Option& option) {
  const std::string letter = option.letter != 0 ? fmt::format("-{},", option.letter) : "";
  const std::string value = option.value.empty() ? "" : " " + option.value;
  return wrap(fmt::format("  {:3} --{}{}", letter, option.name, value), kHelpColumn, option.help);
}

}  // namespace

std::string help_text(const Command& command) {
  std::string text;
  for (const std::string& usage : command.usages) {
    text += fmt::format("{:6} stackshot {} {}\n", text.empty() ? "Usage:" : "", command.name, usage);
  }
  text += "\n" + wrap("", 0, command.description);
  for (const OptionGroup& group : command.groups) {
    text += fmt::format("\n{}:\n", group.title);
    for (const Option& option : group.options) text += option_text(option);
  }
  text += "\nExamples:\n";
  for (const Example& example : command.examples)
    text += "  " + example.command + "\n" + wrap("", 6, example.meaning);
  return text;
}

std::string overview_text(const std::vector<Command>& commands) {
  std::string text =
      "Usage: stackshot -p PID [options]              profile a running process\n"
      "       stackshot [options] -- COMMAND [ARG...] run a command and profile it\n"
      "       stackshot COMMAND [options]\n\n"
      "Pauses a program a few times, reads its stacks, and ranks each call site by the share of stacks\n"
      "that it is on. That share is about what removing the call would save.\n\n"
      "Commands:\n";
  for (const Command& command : commands) text += wrap("  " + command.name, 13, command.summary);
  return text +
         "\n`stackshot COMMAND --help` gives a command's options and examples; `stackshot --version` the "
         "version.\nThe manual starts from your symptom, in share/doc/stackshot/docs/guide.md.\n";
}

}  // namespace stackshot::cli
