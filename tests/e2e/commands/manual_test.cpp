// Help, man page and completions, each read by its real reader and compared with what the parser takes.

#include <algorithm>
#include <filesystem>
#include <set>

#include "harness/catch.hpp"
#include "harness/child.hpp"
#include "harness/paths.hpp"
#include "harness/terminal.hpp"
#include "stackshot/cli/commands.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

using Names = std::set<std::string>;

constexpr const char* kBashCompletion = "/usr/share/bash-completion/bash_completion";

Names options_of(const cli::Command& command) {
  Names names;
  for (const cli::OptionGroup& group : command.groups) {
    for (const cli::Option& option : group.options) names.insert("--" + option.name);
  }
  return names;
}

Names options_named_in(const std::string& text) {
  Names names;
  for (std::size_t at = 0; (at = text.find(" --", at)) != std::string::npos;) {
    const std::size_t end = text.find_first_not_of("-abcdefghijklmnopqrstuvwxyz", ++at);
    if (end - at > 2) names.insert(text.substr(at, end - at));
  }
  names.erase("--help");
  return names;
}

/// Leaves out the options of other commands and programs, which descriptions and examples mention.
Names own_options_named_in(const std::string& text, const cli::Command& command) {
  Names names = options_named_in(text);
  std::erase_if(names, [&](const std::string& name) { return !options_of(command).contains(name); });
  return names;
}

/// The arguments that a shell would give to stackshot, for each time that the example runs it.
std::vector<Words> calls_in(const std::string& example) {
  std::vector<Words> calls;
  for (std::size_t at = 0; (at = example.find("stackshot ", at)) != std::string::npos;) {
    at += std::string_view("stackshot ").size();
    calls.emplace_back();
    std::string word;
    char quote = 0;
    int nesting = 0;
    for (const char letter : example.substr(at) + " ") {
      nesting += quote != 0 ? 0 : (letter == '(') - (letter == ')');
      if (nesting < 0 ||
          (quote == 0 && nesting == 0 && std::string_view("|;&>").find(letter) != std::string::npos))
        break;
      if (letter == quote || (quote == 0 && (letter == '\'' || letter == '"'))) {
        quote = quote == 0 ? letter : '\0';
      } else if (letter != ' ' || quote != 0 || nesting > 0) {
        word += letter;
      } else if (!word.empty()) {
        calls.back().push_back(std::exchange(word, ""));
      }
    }
    if (!word.empty()) calls.back().push_back(word);
  }
  return calls;
}

/// What bash offers for the last of these words.
Names bash_offers(const Words& words, const std::string& folder = "") {
  const std::string script = R"sh(source "$1"; source "$2"; shift 2
    COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMP_LINE="$*"; COMP_POINT=${#COMP_LINE}
    _stackshot; printf '%s\n' "${COMPREPLY[@]}")sh";
  const std::string output = run_ok(
      Words{"bash", "-c", script, "bash", kBashCompletion, build_path("share/stackshot.bash"), "stackshot"} +
          words,
      {folder});
  const auto lines = split_lines(output);
  return {lines.begin(), lines.end()};
}

}  // namespace

TEST_CASE("every command's help has all its options and examples that parse", "[manual]") {
  const auto commands = cli::all_commands();
  for (const cli::Command& command : commands) {
    INFO(command.name);
    CHECK_THAT(run_ok(stackshot({"--help"})), has("\n  " + command.name + " "));
    const std::string help = run_ok(stackshot({command.name, "--help"}));
    CHECK(own_options_named_in(help, command) == options_of(command));
    CHECK_FALSE(command.examples.empty());
    for (const cli::Example& example : command.examples) {
      INFO(example.command);
      CHECK_THAT(help, has(example.command));
      for (Words call : calls_in(example.command)) {
        if (call.at(0).starts_with('-')) call.insert(call.begin(), "record");
        const auto called = std::ranges::find(commands, call[0], &cli::Command::name);
        REQUIRE(called != commands.end());
        CHECK_NOTHROW(cli::parse_arguments(*called, {call.begin() + 1, call.end()}));
      }
    }
  }
}

TEST_CASE("the man page has every command and option and no others", "[manual]") {
  const Outcome man = run({"man", "--warnings", "--local-file", build_path("share/stackshot.1")},
                          {"", {"MANWIDTH=200", "LC_ALL=C.UTF-8"}});
  SKIP_UNLESS(man.out.find("minimized") == std::string::npos, "this system's man is a stub");
  CHECK(man.err.empty());
  Names all = {"--version"};
  for (const cli::Command& command : cli::all_commands()) {
    INFO(command.name);
    const std::size_t start = man.out.find("\n   " + command.name + "\n");
    REQUIRE(start != std::string::npos);
    const std::string section = man.out.substr(start, man.out.find("Examples:", start) - start);
    CHECK(own_options_named_in(section, command) == options_of(command));
    for (const cli::Example& example : command.examples) CHECK_THAT(man.out, has(example.command));
    all.merge(options_of(command));
  }
  for (const std::string& name : options_named_in(man.out.substr(man.out.find("EXIT STATUS")))) {
    CHECK(all.contains(name));
  }
  CHECK_THAT(man.out, has(std::string(trim(run_ok(stackshot({"--version"}))))));
}

TEST_CASE("bash completes commands and options and their values", "[manual]") {
  SKIP_UNLESS(std::filesystem::exists(kBashCompletion), "bash-completion is not installed");
  Names names = {"help"};
  for (const cli::Command& command : cli::all_commands()) {
    names.insert(command.name);
    Names expected = options_of(command);
    expected.insert("--help");
    CHECK(bash_offers({command.name, "--"}) == expected);
  }
  CHECK(bash_offers({""}) == names);
  CHECK(bash_offers({"--vers"}) == Names{"--version"});
  CHECK(bash_offers({"-p", "1", "--dur"}) == Names{"--duration"});
  CHECK(bash_offers({"export", "-f", "s"}) == Names{"speedscope", "svg"});
  CHECK(bash_offers({"report", "--state", "b"}) == Names{"blocked"});
  CHECK(bash_offers({"--", "unam"}).contains("uname"));

  const Scratch scratch;
  scratch.write("slow run.shot", "");
  scratch.write("slow.txt", "");
  CHECK(bash_offers({"report", "sl"}, scratch.path()) == Names{"slow run.shot"});
}

TEST_CASE("zsh completes commands and options and their values", "[manual]") {
  SKIP_UNLESS(is_installed("zsh") && is_installed("tmux"), "zsh or tmux is not installed");
  const Scratch scratch;
  scratch.write("slow.shot", "");
  scratch.write("slow.txt", "");
  scratch.write(".zshrc", "fpath=('" + build_path("share") + "' $fpath)\ncd $ZDOTDIR\n" +
                              "autoload -U compinit; compinit -u -D; bindkey -e; PS1='ready> '\n");
  const Terminal terminal({"env", "ZDOTDIR=" + scratch.path(), "zsh", "--no-globalrcs"}, 200, 100);
  terminal.wait_for("ready>");
  const auto complete = [&](const std::string& typed, const std::string& expected) {
    terminal.press({"C-u", "C-l", typed, "Tab"});
    terminal.wait_for(expected);
  };
  complete("stackshot exp", "stackshot export");
  complete("stackshot export -f spe", "-f speedscope");
  complete("stackshot report sl", "report slow.shot");
  complete("stackshot -p 1 --dur", "--duration");
  complete("stackshot record -- unam", "-- uname");
  for (const cli::Command& command : cli::all_commands()) {
    INFO(command.name);
    terminal.press({"C-u", "C-l"});
    wait_until("a clear screen", [&] { return trim(terminal.screen()) == "ready>"; });
    complete("stackshot " + command.name + " --", "--help");
    for (const std::string& name : options_of(command)) terminal.wait_for(name);
    CHECK(own_options_named_in(" " + replace_each(terminal.screen(), {{"\n", " "}}), command) ==
          options_of(command));
  }
}

}  // namespace stackshot::test
