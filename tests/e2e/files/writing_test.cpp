#include <csignal>

#include "harness/terminal.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/text.hpp"
#include "stage.hpp"

namespace stackshot::test {
namespace {

/// A stage with a waiting program of the second user's, as $pid, and a recording of it, as $out/in.shot.
class Writing : public Stage {
 public:
  Writing() : target(script("build; exec $user ./k")) {
    with_pid("shot record -q -n 1 -p $pid -o $out/in.shot; cp $out/in.shot $private/decoy");
  }

  Words script_with_pid(const std::string& text) const {
    return script("pid=" + target.pid_text() + "; " + text);
  }
  std::string with_pid(const std::string& text) const { return run_ok(script_with_pid(text)); }

  /// Runs a sampler that takes signals for so many windows, and gives its messages.
  std::string windows(const std::string& options, int count) const {
    const std::string log = scratch / "out/log";
    const pid_t daemon =
        std::stoi(with_pid("rm -f $out/log; shot record -p $pid --daemon --log $out/log " + options));
    const auto await = [&](const std::string& text, int times) {
      wait_until(text, [&] {
        const std::string said = contents_of(log);
        return std::ranges::count_if(split_lines(said), [&](std::string_view line) {
                 return line.starts_with("stackshot: " + text);
               }) >= times;
      });
    };
    for (int window = 1; window <= count; ++window) {
      ::kill(daemon, SIGUSR1);
      await("window open", window);
      ::kill(daemon, SIGUSR2);
      await("saved ", window);
    }
    ::kill(daemon, SIGTERM);
    wait_until("the daemon's end", [&] { return !exists(fmt::format("/proc/{}/fd/2", daemon)); });
    return contents_of(log);
  }

  Target target;
};

/// What the second user puts at the name $1.
const std::vector<std::string> kTraps = {"as_user ln -s $private/decoy $1", "as_user ln -s $private/new $1",
                                         "as_user mkfifo $1"};

}  // namespace

TEST_CASE("a name that root gives follows no other user's link", "[doors]") {
  SKIP_UNLESS(is_root(), "a second user needs root");
  const Writing stage;
  const std::string before = stage.decoys();
  std::vector<std::string> traps = kTraps;
  traps.emplace_back("as_user ln -s $private folder; set folder/decoy");
  traps.emplace_back("as_user ln -s $private/decoy theirs; ln -s theirs $1");
  for (const std::string& trap : traps) {
    for (const char* command :
         {"record -n 1 -p $pid -o $1", "record -o $1 -- true", "record -n 1 -p $pid -o $out/a.shot --log $1",
          "record -n 1 -p $pid -o $out/a.shot --pidfile $1", "dump -p $pid -o $1", "merge $out/in.shot -o $1",
          "symbolize $out/in.shot -o $1", "export $out/in.shot -f html -o $1",
          "export $out/in.shot -f index -o $1", "scale 1=$out/in.shot 2=$out/in.shot -o $1"}) {
      CAPTURE(trap, command);
      const Outcome outcome = run(stage.script_with_pid(
          fmt::format("rm -f name folder theirs; set name; {}; shot {}", trap, command)));
      CHECK(outcome.status == 1);
      CHECK_THAT(outcome.err, has("will not write") && has("user 65534"));
    }
  }
  // A hard link has no owner to go by.
  stage.must("echo text > $out/text; ln $out/text log");
  CHECK_THAT(stage.attempt("shot record --log log -o $out/a.shot -- true").err, has("hard link"));
  CHECK(stage.decoys() == before);
}

TEST_CASE("a name of our choice steps aside for whatever another user put there", "[doors]") {
  SKIP_UNLESS(is_root(), "a second user needs root");
  std::vector<std::string> traps = kTraps;
  traps.emplace_back("as_user sh -c 'cat > $0' $1 < $out/in.shot");
  const std::string trap = GENERATE_COPY(from_range(traps));
  CAPTURE(trap);
  const Writing stage;
  const std::string names = "k-$pid.shot a.shot.partial b.txt b.2.shot c.rank1.shot d.html";
  stage.with_pid(fmt::format(
      "for name in {}; do set $name; {}; done; cp $out/in.shot a.shot; cp a.shot d.shot", names, trap));
  const auto state = [&] { return stage.decoys() + stage.with_pid("ls -li --full-time " + names); };
  const std::string before = state();

  CHECK_THAT(stage.with_pid("shot record -q -n 1 -p $pid 2>&1; shot report k-$pid.new.shot"),
             has("written instead") && has("main"));
  stage.with_pid("OMPI_COMM_WORLD_RANK=1 shot record -q -n 1 -p $pid -o c.shot; test -s c.rank1.new.shot");
  Child sampler(stage.script_with_pid("exec $stackshot record -q -d 600 -r 20 -p $pid -o a.shot"));
  wait_until("a partial recording", [&] { return exists(stage.scratch / "home/a.new.shot.partial"); });
  sampler.signal(SIGTERM);
  CHECK(sampler.finish().status == 0);
  CHECK(!exists(stage.scratch / "home/a.new.shot.partial"));
  CHECK_THAT(stage.windows("-o b.shot", 2), has("b.new.txt") && has("saved b.2.new.shot"));
  CHECK_THAT(stage.must("shot export -f index d.shot -o $out/index.html 2>&1"), has("d.html"));
  CHECK(state() == before);
}

TEST_CASE("top saves beside a link at its name", "[doors]") {
  SKIP_UNLESS(is_root(), "a second user needs root");
  SKIP_UNLESS(is_installed("tmux"), "tmux is not installed");
  const Writing stage;
  const std::string before = stage.decoys();
  stage.with_pid("as_user ln -s $private/new k-$pid.shot");
  const Terminal terminal(stage.script_with_pid("shot top -p $pid"), 100, 30);
  terminal.wait_for("main");
  terminal.press({"s"});
  terminal.wait_for("saved k-" + stage.target.pid_text() + ".2.shot");
  CHECK(stage.decoys() == before);
}

TEST_CASE("a daemon replaces its own report, and no text of the user's", "[doors]") {
  SKIP_UNLESS(is_root(), "a second user needs root");
  const std::string options = GENERATE("-o run.shot", "-o run.shot --json");
  const Writing stage;
  stage.windows(options, 1);
  CHECK_THAT(stage.windows(options, 1), !has("instead"));
  const std::string edited = stage.must("echo my own notes >> run.txt; cat run.txt");
  CHECK_THAT(stage.windows(options, 1), has("run.new.txt is written instead"));
  CHECK(stage.must("cat run.txt") == edited);
}

TEST_CASE("an output is no more readable than what went into it, or than what it replaces", "[doors]") {
  SKIP_UNLESS(is_root(), "a second user needs root");
  const Writing stage;
  const std::string sudo = "export SUDO_UID=1234 SUDO_GID=1234; ";
  const std::string hidden = "cp $out/in.shot a.shot; chmod 600 a.shot; ";
  const std::string record = "shot record -q -n 1 -p $pid -o $out/new";
  const std::string old = "cp $out/in.shot $out/new; ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {record, "644 0"},
      {"umask 077; " + record, "600 0"},
      {record + " --args", "600 0"},
      {old + "chmod 640 $out/new; " + record, "640 0"},
      {hidden + "shot export -f html a.shot -o $out/new", "600 0"},
      {hidden + "shot merge $out/in.shot a.shot -o $out/new", "600 0"},
      {hidden + "shot symbolize a.shot -o $out/new", "600 0"},
      {hidden + "shot export -f index a.shot -o $out/new", "600 0"},
      {hidden + "shot export -f index a.shot $out/in.shot -o i.html; mv $out/in.html $out/new", "644 0"},
      {hidden + "shot export -f index a.shot -o i.html; mv a.html $out/new", "600 0"},
      {hidden + old + "shot merge a.shot -o $out/new", "600 0"},
      {hidden + "chmod 640 a.shot; shot merge a.shot -o $out/new", "640 0"},
      {hidden + "chmod 640 a.shot; chgrp 1234 a.shot; shot merge a.shot -o $out/new", "600 0"},
      {"shot merge $private/decoy -o $out/new", "600 0"},
      // The folder hides the output as it hides the input.
      {"shot merge $private/decoy -o $private/new; mv $private/new $out", "644 0"},
      {sudo + record, "644 0"},
      {sudo + "umask 077; " + record, "600 1234"},
      {sudo + old + "shot merge $private/decoy -o $out/new", "600 1234"},
      {sudo + "umask 077; shot record -q -n 1 -p $pid -o $out/a.shot --log $out/new", "600 1234"},
      // A user keeps their own recording, and gains none of root's by making the file first.
      {old + "chown 65534 $out/new; chmod 600 $out/new; shot symbolize $out/new -o $out/new", "600 65534"},
      {old + "chown 65534 $out/new; shot merge $private/decoy -o $out/new", "600 0"},
      {"chown 65534 $top/spin.c; chmod 600 $top/spin.c; " + record + " --no-source", "644 0"},
      {record, "600 0"}};
  for (const auto& [script, result] : cases) {
    CAPTURE(script);
    stage.with_pid("rm -f $out/new a.shot *.html; " + script);
    CHECK(stage.mode_and_owner("out/new") == result);
  }
}

TEST_CASE("a private recording's partial file and report are private", "[doors]") {
  SKIP_UNLESS(is_root(), "a second user needs root");
  const Writing stage;
  stage.must("cp $out/in.shot $out/a.shot; chmod 600 $out/a.shot");
  stage.windows("-o $out/a.shot", 2);
  const Child sampler(stage.script_with_pid("exec $stackshot record -q -d 600 -r 20 -p $pid -o $out/a.shot"));
  wait_until("a partial recording", [&] { return exists(stage.scratch / "out/a.shot.partial"); });
  for (const std::string name : {"a.shot", "a.txt", "a.2.shot", "a.shot.partial"})
    CHECK(stage.mode_and_owner("out/" + name) == "600 0");
}

TEST_CASE("a kill in the middle of a save leaves nothing behind", "[doors]") {
  const Scratch scratch;
  const std::string input = source_path("tests/data/version-2.shot");
  // The kernel ends the writer as its file grows past the limit.
  const Outcome killed = run(Words{"env", "--default-signal=XFSZ", "prlimit", "--fsize=100", "--core=0"} +
                                 stackshot({"merge", input, "-o", "a.shot"}),
                             {scratch.path()});
  CHECK(killed.status == 128 + SIGXFSZ);
  CHECK_THAT(run_ok({"ls", "-A", scratch.path()}), !has("\n.") && !Catch::Matchers::StartsWith("."));
  run_ok(stackshot({"merge", input, "-o", "a.shot"}), {scratch.path()});
  CHECK(run_ok({"ls", "-A", scratch.path()}) == "a.shot\n");
}

}  // namespace stackshot::test
