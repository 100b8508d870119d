// Where the system is not as assumed, the sampler either works or says the true cause first.

#include <algorithm>
#include <filesystem>

#include "harness/catch.hpp"
#include "harness/sampled.hpp"

namespace stackshot::test {
namespace {

// The sanitized sampler's own leak check needs what these tests take away.
const Words kNoLeakCheck = {"ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0"};

bool has_namespaces() { return run({"unshare", "-pf", "--mount-proc", "true"}).status == 0; }

Outcome in_private_namespace(const std::string& script, const Words& arguments, const Scratch& scratch) {
  return run(Words{"unshare", "-pf", "--kill-child", "--mount-proc", "sh", "-c", script} + arguments,
             {scratch.path(), kNoLeakCheck});
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

}  // namespace

TEST_CASE("stacks are whole without the newer system calls", "[systems]") {
  const std::string lack = GENERATE("old-waitid", "no-process_vm_readv");
  CAPTURE(lack);
  const Target target({target_path("churn"), "threads"});
  const Scratch scratch;
  run_ok(Words{target_path("guarded"), lack} +
             stackshot({"-q", "-n", "50", "-r", "200", "-p", target.pid_text(), "-o", "a.shot"}),
         {scratch.path(), kNoLeakCheck});
  const Sampled sampled = read_samples(scratch / "a.shot");
  CHECK_THAT(sampled.first_broken(), is_empty());
  CHECK(sampled.with("steady").size() == 50);
  CHECK(std::ranges::count_if(sampled.with("steady"), [](const SeenSample& one) {
          return one.sample.state == ThreadState::running;
        }) >= 45);
  CHECK_FALSE(is_traced(target.pid()));
}

TEST_CASE("no signal is lost where waitid cannot wait for threads", "[systems]") {
  Target target({target_path("storm")});
  run_ok(Words{target_path("guarded"), "old-waitid"} +
             stackshot({"-q", "-n", "300", "-r", "1000", "-p", target.pid_text(), "-o", "/dev/null"}),
         {"", kNoLeakCheck});
  CHECK(target.verdict() == "lost 0, out of order 0, stormy\n");
}

TEST_CASE("another PID namespace's procfs is not read", "[systems]") {
  SKIP_UNLESS(has_namespaces(), "making namespaces needs root");
  const Scratch scratch;
  // The decoys have the ids that the inner namespace hands out.
  const std::string decoys = R"(for decoy in 1 2 3 4 5; do "$1" >/dev/null & done; )";
  const Words programs = {stackshot_path(), target_path("sleeper")};
  const Outcome launch = in_private_namespace(
      decoys + R"(unshare -pf "$0" -o a.shot -- sh -c 'sleep 0.2; exit 3')", programs, scratch);
  CHECK(launch.status == 3);
  CHECK_THAT(first_line(launch.out), has("another PID namespace"));
  CHECK(read_samples(scratch / "a.shot").samples.empty());
  const Outcome attach = in_private_namespace(decoys + R"(unshare -pf "$0" dump -p 3)", programs, scratch);
  CHECK(attach.status == 1);
  CHECK_THAT(first_line(attach.err), has("another PID namespace"));
}

TEST_CASE("a process that hidepid hides is not said to be missing", "[systems]") {
  SKIP_UNLESS(is_root() && has_namespaces(), "changing user needs root");
  const Scratch scratch;
  std::filesystem::permissions(scratch.path(), std::filesystem::perms::all);
  std::filesystem::copy_file(stackshot_path(), scratch / "stackshot");
  const Outcome outcome = in_private_namespace(
      R"(mount -o remount,hidepid=2 /proc; "$0" >/dev/null & setpriv --reuid=65534 --regid=65534 --clear-groups ./stackshot dump -p $!)",
      {target_path("sleeper")}, scratch);
  CHECK(outcome.status == 1);
  CHECK_THAT(first_line(outcome.err), has("hidepid"));
}

TEST_CASE("a kernel with no syscall file is named as the cause", "[systems]") {
  const Scratch scratch;
  compile(scratch, "gcc -shared -fPIC @built/no_syscall_file.c -o hide.so");
  const Setting hidden{scratch.path(), kNoLeakCheck + Words{"LD_PRELOAD=" + scratch / "hide.so"}};
  const Target target({target_path("sleeper")});
  const Outcome attach = run(stackshot({"-p", target.pid_text()}), hidden);
  CHECK(attach.status == 1);
  CHECK_THAT(first_line(attach.err), has("/proc/PID/syscall"));
  CHECK_THAT(first_line(run_ok(stackshot({"--", "sleep", "0.3"}), hidden)), has("/proc/PID/syscall"));
}

TEST_CASE("a launched 32-bit command is named as the cause", "[systems]") {
  const Scratch scratch;
  compile(scratch, "gcc -m32 -nostdlib -static @built/pause32.s -o pause32");
  Child sampler(stackshot({"-d", "0.2", "--", "./pause32"}), {scratch.path()});
  sampler.expect_line("ready");
  CHECK_THAT(sampler.read_line(), has("32-bit"));
}

}  // namespace stackshot::test
