// Calls that a stop has cut. STACKSHOT_FULL_COUNTS=1 asks for 10,000 cuts and 1,000 kills of the sampler.

#include <sys/syscall.h>

#include <csignal>
#include <cstdlib>
#include <random>
#include <thread>

#include "harness/catch.hpp"
#include "harness/cores.hpp"
#include "harness/cutter.hpp"
#include "harness/sources.hpp"

namespace stackshot::test {
namespace {

bool wants_full_counts() { return std::getenv("STACKSHOT_FULL_COUNTS") != nullptr; }

/// Cuts a stalled call, and then the rest that the stub makes. False where the first cut was only counted.
bool cut_stalled_call(const Child& target) {
  Cutter cutter(target.pid());
  const auto cut = [&] {
    wait_until("the call to stall", [&] { return cutter.waits_in().has_value(); });
    return cutter.cut();
  };
  const Mender::Outcome first = cut();
  if (first == Mender::Outcome::disturbed) return false;
  REQUIRE(first == Mender::Outcome::mended);
  for (int round = 0; round < 2; ++round) REQUIRE(cut() != Mender::Outcome::disturbed);
  wait_until("the rest to stall", [&] { return cutter.waits_in().has_value(); });
  return true;
}

/// Arm's kernel no longer tells the first argument, and these wrappers keep no copy of it.
bool may_lose_argument(const std::string& way) {
  return arch::kHasLinkRegister &&
         (way == "two events" || way == "sigtimedwait" || way == "semtimedop" || way == "io_getevents");
}

Words eager_sampler(const Child& target, const Scratch& scratch) {
  return stackshot({"-q", "--verbose", "--no-source", "-d", "1h", "-r", "1000", "-p", target.pid_text(), "-o",
                    scratch / "a.shot"});
}

/// Runs `meanwhile` during each kind of transfer, with the call's name.
void for_each_transfer(Target& target, const std::function<void(const std::string&)>& meanwhile) {
  int kinds = 0;
  for (std::string call; (call = target.read_line()) != "done"; ++kinds) {
    CAPTURE(call, kinds);
    meanwhile(call);
    target.send_line();
    CHECK(target.read_line() == "0 short, 0 wrong");
  }
  CHECK(kinds >= 18);
}

}  // namespace

TEST_CASE("a call that was cut ends as it would have", "[harm][mend]") {
  const std::string way =
      GENERATE("drained", "at the stack's end", "from generated code", "filtered", "signalled", "cancelled",
               "signalled with SA_RESTART", "forked in a handler", "peer closes", "two events");
  CAPTURE(way);
  Target target({target_path("stalled_calls"), way});
  const bool was_mended = cut_stalled_call(target);
  target.send_line();
  CHECK((was_mended ? target.read_line() == "ok" : may_lose_argument(way)));
}

TEST_CASE("a timeout ends however often its call is cut and never early", "[harm][mend]") {
  const std::string way = GENERATE("epoll_wait", "sigtimedwait", "semtimedop", "io_getevents",
                                   "io_pgetevents", "recv", "recv of a part");
  CAPTURE(way);
  Target target({target_path("stalled_calls"), way});
  Cutter cutter(target.pid());
  bool was_counted = false;
  wait_until("the timeout", [&] {
    was_counted |= cutter.cut() == Mender::Outcome::disturbed;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return cutter.waits_in() == SYS_read;
  });
  CHECK((was_counted ? may_lose_argument(way) : target.read_line() == "ok"));
}

TEST_CASE("a call with no room on its stack keeps its short count and is counted", "[harm][mend]") {
  Target target({target_path("stalled_calls"), "beside a guard page"});
  Cutter cutter(target.pid());
  wait_until("the write", [&] { return cutter.waits_in() == SYS_write; });
  CHECK(cutter.cut() == Mender::Outcome::disturbed);
  CHECK(target.read_line() == "ok");
}

TEST_CASE("a thread in the stub has its own stack and call", "[harm][mend]") {
  const std::string way = GENERATE("drained", "filtered");
  const Target target({target_path("stalled_calls"), way});
  const SeenSample before = [&] {
    wait_until("the write", [&] { return Cutter(target.pid()).waits_in() == SYS_write; });
    return sample(target.pid(), {"-n", "1"}).with("main").at(0);
  }();
  REQUIRE(cut_stalled_call(target));
  const SeenSample after = sample(target.pid(), {"-n", "1"}).with("main").at(0);
  CHECK(after.text() == before.text());
  CHECK(after.end == StackEnd::complete);
  CHECK(after.syscall == "write");
}

TEST_CASE("a core with a thread in the stub has its stack for us and for gdb", "[mend]") {
  SKIP_WITHOUT_CORES();
  const Scratch scratch;
  Target target(with_cores({target_path("stalled_calls"), "drained"}), {scratch.path()});
  REQUIRE(cut_stalled_call(target));
  target.signal(SIGABRT);
  target.finish();
  const std::string line = "stalled_calls.cpp:" + std::to_string(marked_line("stalled_calls.cpp", "write"));
  const std::string ours = run_ok(stackshot({"dump", "--core", core_in(scratch)}));
  CHECK_THAT(ours, has(line) && !has("ppoll"));
  CHECK_THAT(run_ok({"gdb", "-q", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex",
                     "set debug-file-directory", "-ex", "thread apply all bt", target_path("stalled_calls"),
                     core_in(scratch)}),
             has("write_it"));
}

TEST_CASE("Go makes the rest of a call itself", "[mend]") {
  const Scratch scratch;
  run_ok({"go", "build", "-o", "write_all", source_path("tests/targets/built/write_all.go")},
         {scratch.path(), {"GOCACHE=" + scratch / "cache", "GOPATH=" + scratch / "path"}});
  Target target({scratch / "write_all"});
  Cutter cutter(target.pid());
  wait_until("the write", [&] { return cutter.waits_in() == SYS_write; });
  CHECK(cutter.cut() == Mender::Outcome::unharmed);
  target.send_line();
  CHECK(target.read_line() == "true");
}

TEST_CASE("the JVM gets whole counts", "[mend]") {
  const Scratch scratch;
  Child pipeline(
      Words{"sh", "-c", R"("$@" | wc -c)", "sh"} +
          stackshot({"-q", "--verbose", "--no-source", "-r", "200", "-o", "a.shot", "--", "java", "-Xmx64m",
                     "-XX:TieredStopAtLevel=1", source_path("tests/targets/built/WriteAll.java")}),
      {scratch.path()});
  for (int cuts = wants_full_counts() ? 200 : 5; cuts > 0; --cuts)
    pipeline.expect_error_text("mended write\n");
  pipeline.send_line();
  const Outcome outcome = pipeline.finish();
  CHECK_THAT(outcome.err, has("meant " + std::to_string(std::stol(outcome.out)) + " bytes\n"));
}

TEST_CASE("cut transfers of every kind lose no byte", "[harm][mend]") {
  const Words options = GENERATE(Words{"1"}, Words{"2", "filtered"}, Words{"3", "signalled", "patient"});
  CAPTURE(options);
  Target target(Words{target_path("transfers")} + options);
  const Scratch scratch;
  Child sampler(eager_sampler(target, scratch));
  for_each_transfer(target, [&](const std::string& call) {
    for (int cuts = wants_full_counts() ? 190 : 5; cuts > 0; --cuts)
      sampler.expect_error_text(target.pid_text() + ": mended " + call + "\n");
  });
  CHECK(sampler.finish().status == 0);
  const Sampled sampled = read_samples(scratch / "a.shot");
  // On Arm a real signal's work cannot always be told from ours.
  if (!arch::kHasLinkRegister || options.back() != "patient") CHECK(sampled.window().disturbed.empty());
  for (const SeenSample& one : sampled.samples) {
    INFO(one.text());
    REQUIRE(one.syscall != "ppoll");
    if (one.sample.state == ThreadState::blocked && one.thread.tid == target.pid()) REQUIRE(one.has("main"));
  }
}

TEST_CASE("a sampler that is killed while it mends corrupts nothing", "[harm][mend]") {
  Target target({target_path("transfers"), "4", "patient"});
  const Scratch scratch;
  std::mt19937 random(4);
  const auto await_random_moment = [&] {
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 2000));
  };
  for_each_transfer(target, [&](const std::string& /*call*/) {
    for (int kills = wants_full_counts() ? 56 : 1; kills > 0; --kills) {
      Child sampler(eager_sampler(target, scratch));
      sampler.expect_error_text(" frames, ");
      await_random_moment();
      sampler.signal(SIGKILL);
      sampler.finish();
    }
    // This one does nothing but stop and mend, so it mostly dies in the middle of that.
    for (int kills = wants_full_counts() ? 100 : 10; kills > 0; --kills) {
      const pid_t child = ::fork();
      if (child == 0) {
        for (Cutter cutter(target.pid());; std::this_thread::yield()) cutter.cut();
      }
      await_random_moment();
      REQUIRE((child > 0 && ::kill(child, SIGKILL) == 0 && ::waitpid(child, nullptr, 0) == child));
    }
  });
}

}  // namespace stackshot::test
