// What a stop could break, beyond the thread's own time.

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "harness/catch.hpp"
#include "harness/cores.hpp"
#include "harness/sources.hpp"

namespace stackshot::test {

TEST_CASE("a crashing program writes its whole core", "[disturbance]") {
  SKIP_WITHOUT_CORES();
  const Scratch scratch;
  run(with_cores(stackshot({"-q", "-r", "1000", "-o", "a.shot", "--", target_path("big_crash")})),
      {scratch.path()});
  CHECK(std::filesystem::file_size(core_in(scratch)) > 100U << 20);
}

TEST_CASE("a correct program passes its leak check and is still sampled", "[disturbance]") {
  const Scratch scratch;
  compile(scratch, "gcc -O1 -g -pthread @built/leak_checked.c -o checked -fsanitize=address");
  std::size_t running = 0;
  for (int round = 0; round < 12; ++round) {
    Words command = round % 3 == 0 ? Words{"./checked"} : Words{"./checked", "with a worker"};
    if (round == 1) command.emplace_back("for long enough to be seen");
    const Outcome outcome =
        run(stackshot({"-q", "--no-source", "-r", "500", "-o", "a.shot", "--"}) + command, {scratch.path()});
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    running += read_samples(scratch / "a.shot").with("work").size();
  }
  CHECK(running > 0);
}

TEST_CASE("a timeout expires although the thread keeps waking inside its call", "[disturbance][paced]") {
  Target target({target_path("herd")});
  const Scratch scratch;
  Child sampler(Words{"sh", "-c", R"(exec "$@" 2>log)", "sh"} +
                    stackshot({"-q", "--verbose", "-r", "500", "-n", "100000", "-p", target.pid_text(), "-o",
                               "a.shot"}),
                {scratch.path()});
  for (std::size_t round = 0, seen = 0; round < 6; ++round) {
    wait_until("a stop cuts the wait", [&] {
      return exists(scratch / "log") &&
             contents_of(scratch / "log").find("mended epoll_", seen) != std::string::npos;
    });
    target.expect_line("expired");
    seen = contents_of(scratch / "log").size();
  }
  sampler.signal(SIGINT);
  sampler.finish();
  CHECK(read_samples(scratch / "a.shot").window().disturbed.empty());
}

TEST_CASE("a call that stops keep cutting is whole and keeps its samples", "[disturbance]") {
  const std::string call = GENERATE("recvmmsg", "sendmmsg", "writev", "read", "pread64");
  CAPTURE(call);
  Target target({target_path("delicate_calls"), call});
  const Sampled sampled = sample(target.pid(), {"-n", "200", "-r", "400"});
  CHECK(target.verdict() == "0\n");
  CHECK(sampled.window().disturbed.empty());
  const auto is_on_call = [line = marked_line("delicate_calls.cpp", "call")](const SeenSample& one) {
    return std::ranges::count(one.lines_in("delicate_calls.cpp"), line) > 0;
  };
  CHECK(std::ranges::count_if(sampled.of_thread("worker"), is_on_call) >= 190);
}

TEST_CASE("a call that cannot be mended is reported by name", "[disturbance]") {
  const Scratch scratch;
  Target target({target_path("delicate_calls"), "recvmsg"});
  const std::string report =
      run_ok(stackshot({"-p", target.pid_text(), "-n", "100", "-r", "400", "-o", scratch / "a.shot"}));
  const unsigned long harmed = std::stoul(target.verdict());
  const Sampled sampled = read_samples(scratch / "a.shot");
  CHECK(harmed > 0);
  // Two stops can find the thread at the end of the same call.
  CHECK(sampled.window().short_transfers >= harmed);
  CHECK(sampled.window().disturbed.at("recvmsg") >= harmed);
  CHECK_THAT(report, has("pause") && has("recvmsg"));
}

TEST_CASE("a read with a timeout is made again and does not fail", "[disturbance]") {
  Target target({target_path("delicate_calls"), "preadv2"});
  sample(target.pid(), {"-n", "500", "-r", "1000"});
  CHECK(target.verdict() == "0\n");
}

}  // namespace stackshot::test
