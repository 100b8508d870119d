#include <csignal>

#include "harness/catch.hpp"
#include "harness/sampled.hpp"
#include "harness/terminal.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {

TEST_CASE("secrets on a command line are kept only with --command-lines", "[command-lines]") {
  const Scratch scratch;
  scratch.write("in.dat", "");
  const Words command = {
      "sh", "-c", "echo ready; read DECOY", "--password=DECOY", "postgres://me:DECOY@db.invalid/x", "in.dat",
      "-n", "5"};
  const Words harmless = {"sh", "-c", "…", "--password=…", "…", "in.dat", "-n", "5"};
  const Target target(command, {scratch.path()});
  const auto arguments_from = [&](const Words& words) {
    run_ok(stackshot(words + Words{"-o", "out.shot"}), {scratch.path()});
    return load(scratch / "out.shot").processes.at(0).arguments;
  };
  run_ok(stackshot({"dump", "-p", target.pid_text(), "--command-lines", "-o", scratch / "whole.shot"}));
  for (const Words& words : {Words{"record", "-n", "1", "-p", target.pid_text()},
                             Words{"dump", "-p", target.pid_text()}, Words{"merge", "whole.shot"}}) {
    CAPTURE(words);
    CHECK(arguments_from(words + Words{"--command-lines"}) == command);
    CHECK(arguments_from(words) == harmless);
  }
  const Words page = {"export", scratch / "whole.shot", "-f", "folded", "--by", "process"};
  CHECK_THAT(run_ok(stackshot(page)), !has("DECOY"));
  CHECK_THAT(run_ok(stackshot(page + Words{"--command-lines"})), has("DECOY"));
  // What was found harmless stays, also where its file is not.
  run_ok(stackshot({"merge", scratch / "out.shot", "-o", scratch / "again.shot"}));
  CHECK(load(scratch / "again.shot").processes.at(0).arguments == harmless);
}

TEST_CASE("a program that is given on a command line keeps its strings only with --command-lines",
          "[command-lines]") {
  const Words command = GENERATE(
      Words{"/usr/bin/python3", "-c", "key = 'DECOY'; print('ready', flush=True); input()  # DECOY"},
      Words{"Rscript", "-e",
            R"(eval(parse(text = 'f <- function() { key <- "DECOY"; cat("ready\n"); Sys.sleep(600) }', )"
            "keep.source = TRUE)); f()"});
  SKIP_UNLESS(is_installed(command[0]), command[0] + " is not installed");
  const Scratch scratch;
  const Target target(command, {scratch.path()});
  const auto saved = [&](const Words& options) {
    run_ok(stackshot(Words{"dump", "-p", target.pid_text(), "-o", scratch / "a.shot"} + options));
    return contents_of(scratch / "a.shot");
  };
  CHECK_THAT(saved({}), has("key ") && !has("DECOY"));
  CHECK_THAT(saved({"--command-lines"}), has("DECOY"));
}

TEST_CASE("a newline in a note or in a cut stack's reason starts no line", "[doors]") {
  const Scratch scratch;
  Recording recording = load(source_path("tests/data/version-2.shot"));
  recording.notes = {"A note\nFORGED"};
  for (Stack& stack : recording.stacks) stack = {stack.frames, StackEnd::cut, "a reason\nFORGED"};
  save(recording, scratch / "a.shot");
  for (const Words& words : {Words{"report", "--all"}, Words{"samples"}, Words{"diff", "a.shot"}}) {
    const std::string text = run_ok(stackshot(words + Words{"a.shot"}), {scratch.path()});
    CAPTURE(text);
    CHECK_THAT(text, has("\\x0aFORGED"));
    for (const std::string_view line : split_lines(text)) CHECK(!trim(line).starts_with("FORGED"));
  }
}

TEST_CASE("top gives the terminal back whichever signal ends it", "[top]") {
  SKIP_UNLESS(is_installed("tmux"), "tmux is not installed");
  const Scratch scratch;
  const Target target({"sh", "-c", "echo ready; read line"});
  const Terminal terminal({"env", "PS1=ready> ", "ENV=", "sh", "-i"}, 100, 30);
  terminal.wait_for("ready>");
  const auto state = [&] {
    return terminal.property("alternate_on") + run_ok({"stty", "-g", "-F", terminal.property("pane_tty")});
  };
  const std::string before = state();
  scratch.write("run", "ulimit -c 0; echo $$ > pid; exec env --default-signal '" + stackshot_path() +
                           "' top -p " + target.pid_text());
  for (const int signal : {SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXCPU, SIGRTMIN + 1, SIGABRT}) {
    CAPTURE(signal);
    const std::string number = std::to_string(signal);
    terminal.press({"cd '" + scratch.path() + "'; sh run; echo ended-$((" + number + "))", "Enter"});
    terminal.wait_for("LIVE");
    ::kill(std::stoi(contents_of(scratch / "pid")), signal);
    terminal.wait_for("ended-" + number);
    CHECK(state() == before);
  }
}

}  // namespace stackshot::test
