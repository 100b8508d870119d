// The sampler on what passes for Linux 3.10: a seccomp filter takes the newer calls away, and a preloaded
// library the newer parts of procfs.

#include <csignal>
#include <filesystem>

#include "harness/catch.hpp"
#include "harness/chain.hpp"
#include "harness/cores.hpp"
#include "stackshot/process/live/live_process.hpp"
#include "stackshot/support/subprocess.hpp"

namespace stackshot::test {
namespace {

struct OldKernel {
  OldKernel() {
    compile(scratch, "gcc -shared -fPIC @built/old_procfs.c -o old_procfs.so");
    // The sanitized sampler's own leak check needs what is taken away.
    const Words command = {"env",
                           "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0",
                           "LD_PRELOAD=" + scratch / "old_procfs.so",
                           target_path("old_kernel"),
                           "linux-3.10",
                           stackshot_path()};
    scratch.write("stackshot", "#!/bin/sh\nexec " + shell_line(command) + " \"$@\"\n");
    std::filesystem::permissions(sampler, std::filesystem::perms::owner_all);
  }

  Sampled sample(pid_t pid) const {
    run_ok({sampler, "-q", "-n", "20", "-r", "200", "-p", std::to_string(pid), "-o", scratch / "a.shot"});
    return read_samples(scratch / "a.shot");
  }

  Scratch scratch;
  std::string sampler = scratch / "stackshot";
};

}  // namespace

TEST_CASE("what rests on newer calls and files holds on Linux 3.10 too", "[old-kernel]") {
  const OldKernel kernel;
  for (const std::string test : {
           "a launch follows forks and execs and orphans",                           // children
           "two samplers never share a recording's name",                            // F_OFD_SETLK
           "a report that follows the stop signal at once reads the new recording",  // F_OFD_GETLK
           "a sample in a system call names what it acts on and wakes nothing",      // net, schedstat, io
           "split units are read from a package",                                    // memfd_create
       }) {
    const Outcome outcome =
        run({build_path("tests/e2e_tests"), test}, {"", {"STACKSHOT_UNDER_TEST=" + kernel.sampler}});
    CAPTURE(test);
    CHECK_THAT(outcome.out, has("All tests passed") && has("in 1 test case"));
  }
}

TEST_CASE("a waiting thread's stack is true where its syscall file has a stale stack pointer",
          "[old-kernel]") {
  const Target target({target_path("sleeper")});
  wait_until_asleep(target.pid());
  const Sampled sampled = OldKernel().sample(target.pid());
  REQUIRE(sampled.samples.size() == 20);
  CHECK(sampled.samples.back().text() == sample(target.pid()).samples.back().text());
  CHECK_THAT(sampled.first_broken(), is_empty());
  CHECK(sampled.window().stops == 0);
}

TEST_CASE("a sampler that waits for its signal ends with its target on Linux 3.10", "[old-kernel]") {
  const OldKernel kernel;
  const Target target({target_path("sleeper")});
  Child sampler({kernel.sampler, "--signals", "-p", target.pid_text()}, {kernel.scratch.path()});
  sampler.expect_error_text("ready");
  target.signal(SIGKILL);
  CHECK(sampler.finish().status == 0);
}

TEST_CASE("lock holders are found on Linux 3.10 and none is made up in a container", "[old-kernel]") {
  const OldKernel kernel;
  const auto names_a_holder = [&](const Words& wrapper) {
    Child target(wrapper + Words{target_path("locks"), "kinds"});
    while (target.read_line() != "ready") {
    }
    const pid_t pid =
        wrapper.empty() ? target.pid() : LiveProcess::open(target.pid())->children_of(target.pid()).at(0);
    const Sampled sampled = kernel.sample(pid);
    CHECK_THAT(sampled.first_broken(), is_empty());
    return std::ranges::any_of(sampled.samples,
                               [](const SeenSample& one) { return one.sample.waits_for.has_value(); });
  };
  CHECK(names_a_holder({}));
  SKIP_UNLESS(is_root(), "a PID namespace needs root");
  CHECK_FALSE(names_a_holder({"unshare", "--pid", "--fork", "--kill-child"}));
}

TEST_CASE("code that was linked at the top of memory is read as an old vDSO must be", "[old-kernel]") {
  const Scratch scratch;
  build_chain_with_library(scratch);
  compile(
      scratch,
      "gcc -O2 -g -shared -fPIC -Wl,-Ttext-segment=0xffffffffff700000 @built/chain_library.c -o libchain.so");
  const Target target({scratch / "chain"});
  CHECK_THAT(chain_fault(sample_chain(target.pid())), is_empty());
}

}  // namespace stackshot::test
