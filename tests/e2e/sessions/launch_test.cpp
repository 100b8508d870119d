#include <algorithm>
#include <csignal>
#include <regex>
#include <set>

#include "harness/catch.hpp"
#include "harness/sampled.hpp"
#include "harness/terminal.hpp"
#include "stackshot/recording/partial.hpp"

namespace stackshot::test {
namespace {

Words launching(const Scratch& scratch, const Words& command, const Words& options = {}) {
  return stackshot({"-q", "-o", scratch / "a.shot"}) + options + Words{"--"} + command;
}

std::set<std::string> commands_in(const Sampled& sampled) {
  std::set<std::string> commands;
  for (const SeenSample& one : sampled.samples) commands.insert(one.process.command);
  return commands;
}

void wait_until_closed(const std::string& path) {
  wait_until("the recording", [&] {
    return exists(path) && std::ranges::count(read_samples(path).recording.notes, kPartialNote) == 0;
  });
}

Exit exit_in(const std::string& path) { return read_samples(path).recording.processes.back().exit.value(); }

}  // namespace

TEST_CASE("a launched command inherits what it would have without the sampler", "[launch]") {
  const Scratch scratch;
  const Words unusual = {"prlimit", "--nofile=700:", "env", "--ignore-signal=HUP,CHLD,PIPE",
                         "--block-signal=USR2"};
  const auto outcome_of = [&](const Words& command) {
    Child child(unusual + command);
    child.send_line("x");
    return child.finish();
  };
  const Outcome alone = outcome_of({target_path("streams")});
  const Outcome launched = outcome_of(launching(scratch, {target_path("streams")}));
  CHECK_THAT(alone.out, has("files 700") && has("input x"));
  CHECK(launched.out == alone.out);
  CHECK(launched.err == alone.err);
  CHECK(launched.status == 3);
}

TEST_CASE("a launch passes on how its command ended", "[launch]") {
  const Scratch scratch;
  const Outcome killed = run(launching(scratch, {"sh", "-c", "kill -TERM $$"}));
  CHECK(killed.status == 128 + SIGTERM);
  CHECK_THAT(killed.err, has("killed by signal 15"));
  CHECK(exit_in(scratch / "a.shot").signal == SIGTERM);
  CHECK(run(launching(scratch, {"sh", "-c", "exit 143"})).status == 143);
  CHECK(exit_in(scratch / "a.shot").status == 143);
  const Outcome missing = run(launching(scratch, {"no-such-program"}));
  CHECK(missing.status == 127);
  CHECK_THAT(missing.err, has("cannot run no-such-program"));
  CHECK(run(launching(scratch, {scratch.write("plain", "text")})).status == 126);
}

TEST_CASE("a command that exits at once ends the sampler", "[launch]") {
  const Scratch scratch;
  for (int round = 0; round < 60; ++round) REQUIRE(run(launching(scratch, {"false"})).status == 1);
}

TEST_CASE("a signal reaches a launched command once", "[launch]") {
  const int signal = GENERATE(SIGINT, SIGTERM, SIGHUP);
  const bool to_group = GENERATE(false, true);
  const Scratch scratch;
  Target sampler(launching(scratch, {target_path("streams"), "count"}));
  ::kill(to_group ? -sampler.pid() : sampler.pid(), signal);
  sampler.expect_line("signal");
  // The window is saved only after the signal has been dealt with.
  wait_until_closed(scratch / "a.shot");
  sampler.send_line();
  sampler.expect_line("alive");
  const Outcome outcome = sampler.finish();
  CHECK(outcome.out.empty());
  CHECK(outcome.status == 5);
}

TEST_CASE("every other fatal signal reaches the command once and sampling goes on", "[launch]") {
  const Scratch scratch;
  Target sampler(launching(scratch, {target_path("catcher")}));
  for (const int signal : {SIGQUIT, SIGALRM, SIGXCPU, SIGXFSZ, SIGPIPE, SIGVTALRM, SIGPROF, SIGPWR, SIGIO,
                           SIGABRT, SIGSYS, SIGRTMIN, SIGRTMAX}) {
    for (const pid_t receiver : {-sampler.pid(), sampler.pid()}) {
      ::kill(receiver, signal);
      sampler.expect_line(std::to_string(signal) + " 0");
      // Two of one kind would merge, unless the sampler has taken the first. This is relayed after it.
      ::sigqueue(sampler.pid(), SIGRTMAX, {.sival_int = 77});
      sampler.expect_line(std::to_string(SIGRTMAX) + " 77");
    }
  }
  const Outcome outcome = sampler.finish();
  CHECK(outcome.out.empty());
  CHECK(outcome.status == 9);
  CHECK(read_samples(scratch / "a.shot").window().whole_run);
}

TEST_CASE("a signal that kills the command leaves its recording", "[launch]") {
  const Scratch scratch;
  // The timer survives the exec, and the command would have got its signal.
  const Outcome outcome =
      run(Words{"perl", "-e", "alarm 3; exec @ARGV"} + launching(scratch, {target_path("sleeper")}));
  CHECK(outcome.status == 128 + SIGALRM);
  CHECK(exit_in(scratch / "a.shot").signal == SIGALRM);
}

TEST_CASE("signals that never stop coming do not hide the command's end", "[launch]") {
  const Scratch scratch;
  const Words ticking = {"perl", "-e",
                         "$SIG{ALRM} = 'IGNORE'; use Time::HiRes; Time::HiRes::ualarm(999, 999); exec @ARGV"};
  CHECK(run(ticking + launching(scratch, {"sh", "-c", "sleep 0.3; exit 4"})).status == 4);
}

TEST_CASE("Ctrl-C ends a shell's loop and a script's SIGINT gives a status", "[launch]") {
  const Scratch scratch;
  const Words command = launching(scratch, {target_path("sleeper")});
  const Terminal terminal(
      Words{"bash", "-c", "trap 'echo left' EXIT; for round in 1 2; do \"$@\"; echo went on; done", "bash"} +
          command,
      80, 20);
  terminal.wait_for("ready");
  terminal.press({"C-c"});
  wait_until("the loop's next step",
             [&] { return std::regex_search(terminal.screen(), std::regex("left|went on")); });
  CHECK_THAT(terminal.screen(), !has("went on"));
  CHECK(exit_in(scratch / "a.shot").signal == SIGINT);

  const std::string interrupt =
      "$pid = open(OUT, '-|', @ARGV); <OUT>; kill INT => $pid; waitpid($pid, 0); print $?";
  CHECK(run_ok(Words{"perl", "-e", interrupt} + command) == std::to_string(130 << 8));
}

TEST_CASE("a pipe ends when the command closes it", "[launch]") {
  const Scratch scratch;
  // Each command goes on until the other end of its pipe has seen the end, and says so through this one.
  run_ok({"mkfifo", scratch / "seen"});
  const auto [pipeline, closes] = GENERATE(
      table<std::string, std::string>({{R"("$@" | { cat; echo >seen; })", ">&-"},
                                       {R"("$@" 7>&1 >/dev/null | { cat; echo >seen; })", "7>&-"},
                                       {R"("$1" --log log "${@:2}" 2>&1 | { cat; echo >seen; })", ">&- 2>&-"},
                                       {R"({ yes; echo >seen; } | "$@")", "<&-"}}));
  CAPTURE(pipeline);
  run_ok(Words{"bash", "-c", pipeline, "bash"} +
             launching(scratch, {"sh", "-c", "exec " + closes + "; read line <seen"}),
         {scratch.path()});
  CHECK(exit_in(scratch / "a.shot").status == 0);
}

TEST_CASE("a recording can go to an inherited descriptor", "[launch]") {
  const std::string output = GENERATE("/dev/fd/7", "/dev/stdout");
  CHECK_THAT(run_ok(Words{"sh", "-c", "\"$@\" 7>&1", "sh"} + stackshot({"-q", "-o", output, "--", "true"})),
             has("\"stackshot\""));
  const Scratch scratch;
  run_ok(
      Words{"sh", "-c", "\"$@\" >a.shot 7>&1", "sh"} + stackshot({"-q", "-o", output, "--", "sleep", "0.8"}),
      {scratch.path()});
  CHECK(read_samples(scratch / "a.shot").window().whole_run);
}

TEST_CASE("a quiet launch that cannot save gives its report beside its messages", "[launch]") {
  const Outcome outcome = run(stackshot({"-q", "-o", "/dev/full", "--", "sleep", "0.3"}));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, is_empty());
  CHECK_THAT(outcome.err, has("the report follows") && has("sleep"));
}

TEST_CASE("a stream that is closed stays so for the command", "[launch]") {
  const Scratch scratch;
  const Words closing = {"sh", "-c", "\"$@\" <&- 2>&-", "sh"};
  const Outcome launched = run(closing + launching(scratch, {target_path("streams")}));
  CHECK(launched.status == 3);
  CHECK_THAT(launched.out, has("open: 1"));
  CHECK(launched.out == run(closing + Words{target_path("streams")}).out);
}

TEST_CASE("a launched command outlives its window", "[launch]") {
  const Scratch scratch;
  Target sampler(launching(scratch, {target_path("streams"), "count"}, {"-r", "100", "-n", "3"}));
  wait_until_closed(scratch / "a.shot");
  sampler.send_line();
  sampler.expect_line("alive");
  CHECK(sampler.finish().status == 5);
  CHECK_FALSE(read_samples(scratch / "a.shot").window().whole_run);
  CHECK(exit_in(scratch / "a.shot").status == 5);
}

TEST_CASE("an exit in the middle of a sample keeps the status and the samples", "[launch]") {
  const Scratch scratch;
  std::size_t samples = 0;
  for (int round = 0; round < 30; ++round) {
    REQUIRE(run(launching(scratch, {target_path("churn"), "exit"}, {"-r", "1000"})).status == 7);
    const Sampled sampled = read_samples(scratch / "a.shot");
    CHECK(sampled.window().whole_run);
    samples += sampled.with("steady").size();
  }
  CHECK(samples > 30);
}

TEST_CASE("a launch follows forks and execs and orphans", "[launch]") {
  const Scratch scratch;
  // The subshell exits at once, which orphans `shares`.
  const Words script = {
      "sh", "-c",
      "(\"$0\" 0.1 >/dev/null & echo $! >orphan) ; \"$1\" 1 <empty >/dev/null; kill $(cat orphan)",
      scratch.write("orphaned", "#!/bin/sh\nsleep 0.2; exec \"$SHARES\" \"$@\"\n"), target_path("phases")};
  run_ok({"chmod", "+x", scratch / "orphaned"});
  scratch.write("empty", "");
  const Setting setting{scratch.path(), {"SHARES=" + target_path("shares")}};

  run_ok(launching(scratch, script, {"-r", "50"}), setting);
  const Sampled all = read_samples(scratch / "a.shot");
  const std::set<std::string> expected = {"orphaned", "phases", "sh", "shares"};
  CHECK(std::ranges::includes(commands_in(all), expected));
  CHECK_FALSE(commands_in(all).contains("signal-witness"));
  for (const SeenSample& one : all.with("descend")) CHECK(one.process.command == "shares");

  run_ok(launching(scratch, script, {"-r", "50", "--no-children"}), setting);
  CHECK(commands_in(read_samples(scratch / "a.shot")) == std::set<std::string>{"sh"});
}

TEST_CASE("no large speed-up is promised for a program that is a small part of its script",
          "[launch][paced]") {
  const Scratch scratch;
  const std::string report = run_ok(
      stackshot({"-r", "50", "--", "sh", "-c", "timeout 0.5 \"$0\"; sleep 1.5; true", target_path("sorter")}),
      {scratch.path()});
  CHECK_THAT(report, has("sorter.cpp") && !has("another tracer"));
  // All of it is a quarter of the run, and so worth 1.33x.
  CAPTURE(report);
  CHECK_FALSE(std::regex_search(report, std::regex(R"( (1\.[7-9]|[2-9]|\d\d)[.\d]*x +sorter\.cpp)")));
}

TEST_CASE("processes that come and go are not mistaken for traced ones", "[launch]") {
  const Scratch scratch;
  run_ok(launching(scratch, {"sh", "-c", "for i in $(seq 200); do head -c 50000 /dev/zero | cksum; done"},
                   {"-r", "1000"}));
  Words notes = read_samples(scratch / "a.shot").recording.notes;
  // What debug files the system's own programs have varies.
  std::erase_if(notes, [](const std::string& note) { return note.starts_with("Debug information"); });
  CAPTURE(notes);
  CHECK(notes.empty());
}

TEST_CASE("an attach takes several processes or a tree", "[launch]") {
  const Target server({target_path("server"), "0.001", "0.001"});
  const Target other({target_path("shares")});
  const auto processes = [&](const Words& options) {
    return sample(server.pid(), options + Words{"-n", "5", "-r", "50"}).recording.processes.size();
  };
  CHECK(processes({}) == 1);
  CHECK(processes({"-p", other.pid_text() + "," + server.pid_text()}) == 2);
  CHECK(processes({"--children"}) == 2);
}

TEST_CASE("each launcher's rank names the file and marks the samples", "[launch]") {
  const std::string variable = GENERATE("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID");
  const Scratch scratch;
  const Setting setting{scratch.path(), {variable + "=12"}};
  for (const char* pattern : {"run.%r.shot", "same.shot"})
    run_ok(stackshot({"-q", "-o", pattern, "--", "sleep", "0.1"}), setting);
  CHECK(read_samples(scratch / "run.12.shot").recording.processes.back().rank == 12);
  CHECK(exists(scratch / "same.rank12.shot"));
}

}  // namespace stackshot::test
