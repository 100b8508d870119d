// What an ordinary user gets where Yama's scope is 1. `./dev vm-check` runs these. Unlike the other tests'
// targets, these programs do not ask to be traced.

#include <csignal>
#include <thread>

#include "harness/catch.hpp"
#include "harness/sampled.hpp"

namespace stackshot::test {
namespace {

void require_yama() {
  REQUIRE_FALSE(is_root());
  REQUIRE(contents_of("/proc/sys/kernel/yama/ptrace_scope") == "1\n");
}

const std::string kBusyUntilStopped = "until [ -e stop ]; do :; done";

/// Only bash is busy. Returns once the open window's recording has it running, and then lets it end.
void await_busy_shell(const Scratch& scratch) {
  wait_until("samples of the busy shell", [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return exists(scratch / "a.shot") &&
           std::ranges::count_if(read_samples(scratch / "a.shot").samples, [](const SeenSample& one) {
             return one.process.command == "bash" && one.sample.state == ThreadState::running &&
                    one.end == StackEnd::complete;
           }) >= 3;
  });
  for (const std::string& note : read_samples(scratch / "a.shot").recording.notes)
    CHECK_THAT(note, !has("cannot attach"));
  scratch.write("stop", "");
}

}  // namespace

TEST_CASE("under Yama an attach to a stranger says what to do", "[.yama]") {
  require_yama();
  const Scratch scratch;
  const Target target({"sh", "-c", "echo ready; read line"});
  const Words how =
      GENERATE(Words{"record"}, Words{"dump"}, Words{"record", "--daemon", "--pidfile", "s.pid"});
  const Outcome outcome = run(stackshot(how + Words{"-p", target.pid_text()}), {scratch.path()});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, has("ptrace_scope is 1") && has("stackshot -- COMMAND"));
  CHECK_FALSE(exists(scratch / "s.pid"));
}

TEST_CASE("under Yama a launch samples grandchildren and orphans in sessions of their own", "[.yama]") {
  require_yama();
  const Scratch scratch;
  const std::string script = GENERATE(R"(bash -c "$0"; true)", R"((setsid bash -c "$0" &); read line; true)");
  CAPTURE(script);
  Child sampler(stackshot({"-q", "-o", "a.shot", "--", "sh", "-c", script, kBusyUntilStopped}),
                {scratch.path()});
  await_busy_shell(scratch);
  CHECK(sampler.finish().status == 0);
}

TEST_CASE("under Yama a daemon samples the command that it launched", "[.yama]") {
  require_yama();
  const Scratch scratch;
  // The command's streams would keep ours open.
  run_ok(Words{"sh", "-c", R"("$@" >/dev/null 2>&1)", "sh"} +
             stackshot({"record", "--daemon", "--pidfile", "s.pid", "-o", "a.shot", "--", "sh", "-c",
                        R"(bash -c "$0"; true)", kBusyUntilStopped}),
         {scratch.path()});
  ::kill(std::stoi(contents_of(scratch / "s.pid")), SIGUSR1);
  await_busy_shell(scratch);
  wait_until("the daemon's end", [&] { return !exists(scratch / "s.pid"); });
}

}  // namespace stackshot::test
