// What a stop could break, beyond the thread's own time.

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "harness/catch.hpp"
#include "harness/cores.hpp"
#include "harness/sources.hpp"

namespace stackshot::test {
namespace {

std::uint32_t disturbances(const Window& window) {
  std::uint32_t all = 0;
  for (const auto& [call, stops] : window.disturbed) all += stops;
  return all;
}

}  // namespace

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
  const auto sampler_command = GENERATE(true, false) ? stackshot : stackshot_without_perf;
  Child sampler(sampler_command(
      {"-q", "--signals", "--once", "-r", "500", "-p", target.pid_text(), "-o", scratch / "a.shot"}));
  sampler.expect_error_text("ready");
  sampler.signal(SIGUSR1);
  sampler.expect_error_text("window open");
  for (int round = 0; round < 6; ++round) target.expect_line("expired");
  sampler.signal(SIGUSR2);
  sampler.finish();
  const Sampled sampled = read_samples(scratch / "a.shot");
  CHECK(disturbances(sampled.window()) <= 8);
  CHECK(std::ranges::any_of(sampled.with("epoll_"),
                            [](const SeenSample& one) { return one.sample.state == ThreadState::running; }));
}

TEST_CASE("a call that a stop has disturbed is counted by name and then spared", "[disturbance][paced]") {
  const std::string call = GENERATE("recvmmsg", "sendmmsg", "writev", "read", "pread64");
  CAPTURE(call);
  Target target({target_path("delicate_calls"), call});
  const Sampled sampled = sample_without_perf(target.pid(), {"-n", "200", "-r", "400"});
  const unsigned long harmed = std::stoul(target.verdict());
  CHECK(harmed <= 10);
  CHECK(sampled.window().short_transfers >= harmed);
  CHECK((harmed == 0 || sampled.window().disturbed.at(call) >= harmed));
  if (call == "pread64") CHECK(harmed >= 1);
  // The samples stay on the call's line.
  const auto is_on_call = [line = marked_line("delicate_calls.cpp", "call")](const SeenSample& one) {
    return std::ranges::count(one.lines_in("delicate_calls.cpp"), line) > 0;
  };
  CHECK(std::ranges::count_if(sampled.of_thread("worker"), is_on_call) >= 190);
}

TEST_CASE("a read with a timeout is made again and does not fail", "[disturbance]") {
  Target target({target_path("delicate_calls"), "preadv2"});
  sample_without_perf(target.pid(), {"-n", "500", "-r", "1000"});
  CHECK(target.verdict() == "0\n");
}

}  // namespace stackshot::test
