#include <algorithm>
#include <csignal>
#include <set>

#include "harness/catch.hpp"
#include "harness/sampled.hpp"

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
  wait_until("the recording", [&] { return exists(scratch / "a.shot"); });
  sampler.send_line();
  sampler.expect_line("alive");
  const Outcome outcome = sampler.finish();
  CHECK(outcome.out.empty());
  CHECK(outcome.status == 5);
}

TEST_CASE("a launched command outlives its window", "[launch]") {
  const Scratch scratch;
  Target sampler(launching(scratch, {target_path("streams"), "count"}, {"-r", "100", "-n", "3"}));
  wait_until("the recording", [&] { return exists(scratch / "a.shot"); });
  sampler.send_line();
  sampler.expect_line("alive");
  CHECK(sampler.finish().status == 5);
  CHECK_FALSE(read_samples(scratch / "a.shot").window().whole_run);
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

TEST_CASE("no speed-up is promised for a program that is a small part of its script", "[launch]") {
  const Scratch scratch;
  const std::string report = run_ok(
      stackshot({"-r", "50", "--", "sh", "-c", "timeout 0.5 \"$0\"; sleep 1.5; true", target_path("sorter")}),
      {scratch.path()});
  CHECK_THAT(report, has("sorter.cpp") && !has("if gone") && !has("another tracer"));
}

TEST_CASE("processes that come and go are not mistaken for traced ones", "[launch]") {
  const Scratch scratch;
  run_ok(launching(scratch, {"sh", "-c", "for i in $(seq 200); do head -c 50000 /dev/zero | cksum; done"},
                   {"-r", "1000"}));
  const Words notes = read_samples(scratch / "a.shot").recording.notes;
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
