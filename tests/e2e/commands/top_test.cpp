#include <csignal>
#include <nlohmann/json.hpp>

#include "harness/catch.hpp"
#include "harness/terminal.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

/// A target, and a shell in a terminal that runs top on it.
class Session {
 public:
  explicit Session(const std::string& options, int columns = 110)
      : target({target_path("two_phases")}),
        // This shell neither edits lines nor mends the terminal's modes, so it hides no fault.
        terminal({"env", "PS1=ready> ", "ENV=", "sh", "-i"}, columns, 30) {
    target.expect_line("ready");
    terminal.wait_for("ready>");
    modes_ = modes();
    scratch.write("run", "echo $$ > pid; exec '" + stackshot_path() + "' top -r 50 -p " + target.pid_text() +
                             " " + options);
    terminal.press({"cd '" + scratch.path() + "'; sh run", "Enter"});
    terminal.wait_for("first_phase");
  }

  void move_on() {
    target.signal(SIGUSR1);
    target.expect_line("second");
  }

  /// Waits for the shell's own screen, and checks that all is as it was.
  void check_restored(const std::string& status) const {
    terminal.wait_for("; sh run");
    terminal.press({"echo status=$?", "Enter"});
    terminal.wait_for("status=" + status);
    CHECK(terminal.property("alternate_on") + terminal.property("cursor_flag") +
              terminal.property("wrap_flag") ==
          "011");
    CHECK(modes() == modes_);
  }

  Scratch scratch;
  Child target;
  Terminal terminal;

 private:
  std::string modes() const { return run_ok({"stty", "-g", "-F", terminal.property("pane_tty")}); }

  std::string modes_;
};

}  // namespace

TEST_CASE("top ranks only the newest instants and quits cleanly", "[top]") {
  SKIP_UNLESS(is_installed("tmux"), "tmux is not installed");
  Session session("-n 25");
  CHECK(session.terminal.property("alternate_on") == "1");
  session.move_on();
  wait_until("the first phase to pass out of view", [&] {
    const std::string screen = session.terminal.screen();
    return screen.find("second_phase") != std::string::npos &&
           screen.find("first_phase") == std::string::npos;
  });
  CHECK_THAT(session.terminal.wait_for("25 samples"), has("% of the time is in "));
  session.terminal.press({"q"});
  session.check_restored("0");
}

TEST_CASE("top pauses and saves what it shows and replaces no file", "[top]") {
  SKIP_UNLESS(is_installed("tmux"), "tmux is not installed");
  Session session("-n 10000 -o kept.shot");
  session.scratch.write("kept.shot", "older");
  session.terminal.press({"p"});
  const std::string paused = session.terminal.wait_for("PAUSED");
  session.move_on();
  session.terminal.press({"s"});
  session.terminal.wait_for("saved kept.2.shot");
  CHECK(contents_of(session.scratch / "kept.shot") == "older");
  const std::string report = run_ok(stackshot({"report", "--json", session.scratch / "kept.2.shot"}));
  CHECK_THAT(report, has("first_phase") && !has("second_phase"));
  CHECK_THAT(paused, has(" " + nlohmann::json::parse(report).at("samples").dump() + " sample"));

  session.terminal.press({"p"});
  CHECK_THAT(session.terminal.wait_for("second_phase"), has("LIVE") && !has("first_phase"));
}

TEST_CASE("top forgets its samples on reset and outlives a failed save", "[top]") {
  SKIP_UNLESS(is_installed("tmux"), "tmux is not installed");
  Session session("-n 10000 -o absent/a.shot");
  session.terminal.press({"s"});
  session.terminal.wait_for("cannot write absent/a.shot");
  session.move_on();
  session.terminal.press({"r"});
  wait_until("the first phase to be forgotten", [&] {
    const std::string screen = session.terminal.screen();
    return screen.find("second_phase") != std::string::npos &&
           screen.find("first_phase") == std::string::npos;
  });
}

TEST_CASE("top survives the target's exit and any resize", "[top]") {
  SKIP_UNLESS(is_installed("tmux"), "tmux is not installed");
  Session session("-o last.shot");
  session.target.signal(SIGKILL);
  CHECK_THAT(session.terminal.wait_for("EXITED"), has("first_phase"));
  for (const auto& [width, height] : {std::pair(12, 2), {60, 12}, {150, 50}}) {
    session.terminal.resize(width, height);
    wait_until("the keys on the last line", [&, rows = static_cast<std::size_t>(height)] {
      const std::string screen = session.terminal.screen();
      return split_lines(screen).size() == rows && split_lines(screen).back().starts_with(" EXITED");
    });
  }
  session.terminal.wait_for("first_phase");
  session.terminal.press({"s"});
  session.terminal.wait_for("saved last.shot");
  CHECK_THAT(run_ok(stackshot({"report", session.scratch / "last.shot"})), has("first_phase"));
}

TEST_CASE("top draws no line past the terminal's edge", "[top]") {
  SKIP_UNLESS(is_installed("tmux"), "tmux is not installed");
  Session session(GENERATE("", "--full-names"), 400);
  session.terminal.resize(30, 20);
  wait_until("a request for room in place of the rows", [&] {
    const std::string screen = session.terminal.screen();
    return screen.starts_with("Widen to 40 columns.") && screen.find('%') == std::string::npos;
  });
  session.terminal.resize(40, 20);
  CHECK_THAT(session.terminal.wait_for("%"), has("thread") && has("of the time is in"));
}

TEST_CASE("top restores the terminal on Ctrl-Z and Ctrl-C and a signal", "[top]") {
  SKIP_UNLESS(is_installed("tmux"), "tmux is not installed");
  Session session("");
  SECTION("keys") {
    session.terminal.press({"C-z"});
    session.check_restored("147");
    session.terminal.press({"fg", "Enter"});
    session.terminal.wait_for("LIVE");
    session.terminal.press({"C-c"});
  }
  SECTION("a signal") { ::kill(std::stoi(contents_of(session.scratch / "pid")), SIGTERM); }
  session.check_restored("0");
}

TEST_CASE("top without a terminal names the command to use", "[top]") {
  Child target({target_path("two_phases")});
  const Outcome outcome = run(stackshot({"top", "-p", target.pid_text()}));
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, has("stackshot record"));
}

}  // namespace stackshot::test
