#include <fmt/format.h>

#include <algorithm>

#include "stackshot/manual/manual.hpp"
#include "stackshot/support/markup.hpp"

namespace stackshot::manual {
namespace {

/// Keeps dashes and quotes as ASCII, so that what is copied from the page runs.
std::string roff(std::string_view text) {
  const std::string escaped = replace_each(
      text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"^", "\\(ha"}, {"~", "\\(ti"}});
  return escaped.starts_with('.') ? "\\&" + escaped : escaped;
}

std::string option_list(const cli::OptionGroup& group) {
  std::string text;
  for (const cli::Option& option : group.options) {
    const std::string letter = option.letter != 0 ? fmt::format(R"(\fB\-{}\fR, )", option.letter) : "";
    const std::string value = option.value.empty() ? "" : fmt::format(R"( \fI{}\fR)", roff(option.value));
    text +=
        fmt::format(".TP\n{}\\fB{}\\fR{}\n{}\n", letter, roff("--" + option.name), value, roff(option.help));
  }
  return text;
}

/// A group that several commands have is spelled out under the first of them only.
std::string group_text(const cli::OptionGroup& group, const cli::Command& owner,
                       const std::vector<cli::Command>& commands) {
  const auto is_same = [&](const cli::OptionGroup& other) {
    return option_list(other) == option_list(group);
  };
  const auto first = std::ranges::find_if(
      commands, [&](const cli::Command& command) { return std::ranges::any_of(command.groups, is_same); });
  if (first->name == owner.name) return fmt::format(".PP\n{}:\n{}", roff(group.title), option_list(group));
  std::string names;
  for (const cli::Option& option : group.options) names += (names.empty() ? "--" : ", --") + option.name;
  return fmt::format(".PP\n{}, as for \\fB{}\\fR:\n{}.\n", roff(group.title), first->name, roff(names));
}

}  // namespace

std::string man_commands(const std::vector<cli::Command>& commands) {
  std::string text;
  for (const cli::Command& command : commands) {
    text += fmt::format(".SS {}\n.nf\n", command.name);
    for (const std::string& usage : command.usages) {
      text += fmt::format("\\fBstackshot {}\\fR {}\n", command.name, roff(usage));
    }
    text += fmt::format(".fi\n.PP\n{}\n", roff(command.description));
    for (const cli::OptionGroup& group : command.groups) text += group_text(group, command, commands);
    text += ".PP\nExamples:\n";
    for (const cli::Example& example : command.examples) {
      text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(example.command), roff(example.meaning));
    }
  }
  return text;
}

}  // namespace stackshot::manual
