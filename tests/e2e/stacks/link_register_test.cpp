// What a processor with a link register makes hard. Most of it must hold on any other too.

#include <algorithm>
#include <csignal>

#include "harness/catch.hpp"
#include "harness/chain.hpp"
#include "harness/cores.hpp"
#include "stackshot/arch/registers.hpp"

namespace stackshot::test {
namespace {

/// Its semaphores outlive it unless it ends by itself.
struct Leaves {
  explicit Leaves(const std::string& compiler) {
    compile(scratch, compiler + " -O2 -g -pthread @built/leaves.c -o leaves");
    target.emplace(Words{scratch / "leaves"});
    wait_until_asleep(target->pid(), 0);
  }
  ~Leaves() { target->finish(); }

  Scratch scratch;
  std::optional<Target> target;
};

std::uint32_t line_in_leaves(const SeenSample& one) {
  const auto lines = one.lines_in("leaves.c");
  return lines.empty() ? 0 : lines[0];
}

}  // namespace

TEST_CASE("a waiting leaf that may not be stopped has its true caller or none", "[stacks]") {
  const std::string compiler = GENERATE("gcc", "clang", "gcc -static");
  CAPTURE(compiler);
  const Leaves leaves(compiler);
  const Sampled sampled = sample(leaves.target->pid(), {"-n", "3"});
  const auto check = [&](const char* thread, const char* mark) {
    const SeenSample one = sampled.of_thread(thread).at(0);
    INFO(one.text());
    CHECK(one.end == (arch::kHasLinkRegister ? StackEnd::inferred : StackEnd::complete));
    CHECK(line_in_leaves(one) == marked_line("built/leaves.c", mark));
  };
  check("direct", "direct");
  check("through_jump", "through-jump");
  if (!arch::kHasLinkRegister) return;
  const SeenSample ambiguous = sampled.of_thread("ambiguous").at(0);
  INFO(ambiguous.text());
  CHECK(ambiguous.end == StackEnd::cut);
  CHECK(ambiguous.frames.size() == 1);
  CHECK_THAT(ambiguous.reason, has("link register"));
}

TEST_CASE("two waits that differ only in a leaf's caller are told apart", "[stacks]") {
  Leaves leaves("gcc");
  const std::string path = leaves.scratch / "a.shot";
  Child sampler(
      stackshot({"-q", "--signals", "--once", "-r", "50", "-p", leaves.target->pid_text(), "-o", path}));
  sampler.expect_error_text("ready");
  sampler.signal(SIGUSR1);
  sampler.expect_error_text("window open");
  wait_for_wakes(sampler, 60);
  leaves.target->send_line();
  leaves.target->expect_line("ready");
  wait_until_asleep(leaves.target->pid(), 0);
  wait_for_wakes(sampler, 60);
  sampler.signal(SIGUSR2);
  REQUIRE(sampler.finish().status == 0);

  const Sampled sampled = read_samples(path);
  const auto waits = sampled.of_thread("alternating");
  CHECK(line_in_leaves(waits.front()) == marked_line("built/leaves.c", "even"));
  CHECK(line_in_leaves(waits.back()) == marked_line("built/leaves.c", "odd"));
  CHECK(sampled.window().stops < waits.size() / 2);
}

TEST_CASE("a stop neither hides a real signal from a wait nor spoils its arguments", "[harm]") {
  Target target({target_path("signalled_wait")});
  sample(target.pid(), {"-n", "500", "-r", "1000"});
  CHECK(target.verdict() == "failed 0, lost 0, busy\n");
}

TEST_CASE("a recording made on Arm opens on any processor", "[stacks]") {
  const std::string path = source_path("tests/data/aarch64.shot");
  CHECK_THAT(run_ok(stackshot({"report", path})), has("30 samples") && has("shares.cpp:16 nap"));
  CHECK(read_samples(path).with("nap").at(0).syscall == "clock_nanosleep");
}

#ifdef __aarch64__
TEST_CASE("every line is right with each way to sign return addresses", "[stacks]") {
  const std::string flags =
      GENERATE("g++ -mbranch-protection=pac-ret+leaf", "g++ -mbranch-protection=pac-ret+b-key",
               "clang++ -mbranch-protection=standard -fuse-ld=lld");
  CAPTURE(flags);
  const Scratch scratch;
  build_chain(scratch, flags + " -O2 -g");
  const Target target({scratch / "chain"});
  CHECK_THAT(chain_fault(sample_chain(target.pid())), is_empty());
}

TEST_CASE("a frame that holds scalable vectors is crossed by its table", "[stacks]") {
  SKIP_UNLESS(contents_of("/proc/cpuinfo").find(" sve") != std::string::npos, "this processor has no SVE");
  const Scratch scratch;
  compile(scratch, "gcc -O2 -g -march=armv8.2-a+sve @built/scalable.c -o scalable");
  const Target target({scratch / "scalable"});
  const SeenSample one = sample(target.pid()).with("kernel").at(0);
  INFO(one.text());
  CHECK(one.end == StackEnd::complete);
  CHECK(one.frames.at(1).line == marked_line("built/scalable.c", "kernel"));
}
#endif

}  // namespace stackshot::test
