#include <csignal>
#include <filesystem>

#include "harness/catch.hpp"
#include "harness/sampled.hpp"
#include "stackshot/process/live/live_process.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot::test {
namespace {

namespace fs = std::filesystem;

const Words kAsNobody = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"};

/// Checks for a cause on the first line, a remedy under it, and no result.
void check_refused(const Words& command, int status, const std::string& cause) {
  const Scratch scratch;
  // The leak checker needs ptrace, which some of these tests take away.
  const Outcome outcome = run(command, {scratch.path(), {"ASAN_OPTIONS=detect_leaks=0"}});
  INFO(outcome.err);
  CHECK(outcome.status == status);
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err.substr(0, outcome.err.find('\n')), has("stackshot: ") && has(cause));
  CHECK_THAT(outcome.err, has("\n  ") && !has("setuid"));
  CHECK(fs::is_empty(scratch.path()));
}

/// A copy that another user can run, wherever the build is.
std::string public_copy(const Scratch& scratch, const std::string& program) {
  fs::permissions(scratch.path(), fs::perms::all);
  std::string copy = scratch / std::string(base_name(program));
  fs::copy_file(program, copy);
  return copy;
}

}  // namespace

TEST_CASE("a process that is not there is refused", "[refusals]") {
  check_refused(stackshot({"-p", "4194305"}), 1, "no such process");
  check_refused(stackshot({"-p", "4194305", "--daemon", "--pidfile", "s.pid"}), 1, "no such process");
  const Child zombie({"true"});
  wait_until("its exit", [&] { return thread_states(zombie.pid()) == "Z"; });
  check_refused(stackshot({"dump", "-p", zombie.pid_text()}), 1, "has exited");
}

TEST_CASE("a thread's id stands for its process", "[refusals]") {
  const Target target({target_path("blockers")});
  const Sampled sampled = sample(LiveProcess::open(target.pid())->threads().at(1), {"-n", "1"});
  CHECK(sampled.recording.processes.at(0).pid == target.pid());
  CHECK(sampled.samples.size() > 5);
}

TEST_CASE("a kernel thread is refused", "[refusals]") {
  SKIP_UNLESS(read_file("/proc/2/comm", 99) == "kthreadd\n", "no kernel thread is visible");
  check_refused(stackshot({"-p", "2"}), 1, "kernel thread");
}

TEST_CASE("a 32-bit program is refused", "[refusals]") {
  const Scratch scratch;
  compile(scratch, "gcc -m32 -nostdlib -static @built/pause32.s -o pause32");
  const Target target({scratch / "pause32"});
  check_refused(stackshot({"-p", target.pid_text()}), 1, "32-bit");
}

TEST_CASE("each lack of permission is told apart", "[refusals]") {
  SKIP_UNLESS(is_root(), "changing user needs root");
  const Scratch scratch;
  const Words sampler = {public_copy(scratch, stackshot_path()), "dump", "-p"};
  const Target roots({target_path("shares")});
  check_refused(kAsNobody + sampler + Words{roots.pid_text()}, 1, "another user (root)");
  const Target undumpable(kAsNobody + Words{public_copy(scratch, target_path("guarded")), "undumpable"});
  check_refused(kAsNobody + sampler + Words{undumpable.pid_text()}, 1, "not dumpable");
  check_refused(Words{"setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-all"} + sampler +
                    Words{undumpable.pid_text()},
                1, "SYS_PTRACE");
}

TEST_CASE("where ptrace is filtered an attach is refused and a launch still runs", "[refusals]") {
  const Words filtered = {target_path("guarded"), "no-ptrace"};
  const Target target({target_path("shares")});
  check_refused(filtered + stackshot({"-p", target.pid_text()}), 1, "seccomp");
  const Scratch scratch;
  const Outcome launched = run(filtered + stackshot({"-q", "--", "sh", "-c", "sleep 0.3; exit 4"}),
                               {scratch.path(), {"ASAN_OPTIONS=detect_leaks=0"}});
  CHECK(launched.status == 4);
  CHECK_THAT(launched.err, has("seccomp"));
}

TEST_CASE("bad option values are wrong usage", "[refusals]") {
  const Words options =
      GENERATE(Words{"-n", "0"}, Words{"-n", "1e3"}, Words{"-n", "99999999999999999999"}, Words{"-r", "1001"},
               Words{"-r", "nan"}, Words{"-r", "0"}, Words{"-r", "1e-30"}, Words{"-d", "0"},
               Words{"-d", "5 days"}, Words{"-d", "inf"}, Words{"--delay=-1"}, Words{"-o", "%z.shot"},
               Words{"-o", "-"}, Words{"--source-map", "nowhere"}, Words{"--debug-dir", "/no/such"},
               Words{"--focus", "("}, Words{"--sam", "5"}, Words{"-p", "1"}, Words{"-n", "1", "-n", "2"});
  CAPTURE(options);
  check_refused(stackshot(options + Words{"--", "touch", "ran"}), 2, "");
}

TEST_CASE("a missing or malformed target is wrong usage", "[refusals]") {
  check_refused(stackshot(GENERATE(Words{"record"}, Words{"record", "./solver"}, Words{"-p", "solver"},
                                   Words{"-p", "1,"}, Words{"-p", "0"}, Words{"dump"}, Words{"--"})),
                2, "");
}

TEST_CASE("an unwritable output is found before anything runs", "[refusals]") {
  check_refused(stackshot({GENERATE("-o", "--pidfile", "--log"), "no/such/folder", "--", "touch", "ran"}), 1,
                "cannot write no/such/folder");
  check_refused(stackshot({"-o", ".", "--", "touch", "ran"}), 1, "cannot write");
}

TEST_CASE("a file that is not a recording is not replaced by one", "[refusals]") {
  const Scratch scratch;
  const std::string source = scratch.write("solver.cpp", "int main() {}");
  check_refused(stackshot({"-o", source, "--", "true"}), 1, "not a recording");
  CHECK(contents_of(source) == "int main() {}");
  const std::string reserved = scratch.write("tmp.1234", "");
  for (int round = 0; round < 2; ++round) CHECK(run(stackshot({"-o", reserved, "--", "true"})).status == 0);
}

TEST_CASE("a running sampler keeps its pidfile and a dead one's is taken over", "[refusals]") {
  const Scratch scratch;
  const Target target({target_path("blockers")});
  const Words command = stackshot(
      {"--signals", "-p", target.pid_text(), "--pidfile", scratch / "s.pid", "-o", scratch / "a.shot"});
  Child first(command);
  first.expect_error_text("ready");
  check_refused(command, 1, "running process " + first.pid_text() + " (stackshot)");
  first.signal(SIGKILL);
  first.finish();
  Child second(command);
  second.expect_error_text("ready");
  CHECK(contents_of(scratch / "s.pid") == second.pid_text() + "\n");
}

TEST_CASE("a pidfile replaces no other file and not the target's own", "[refusals]") {
  const Scratch scratch;
  const Target target({target_path("sleeper")});
  for (const std::string& text :
       {target.pid_text() + "\n", std::string("int main;"), std::string(999, '1')}) {
    const std::string path = scratch.write("precious", text);
    check_refused(stackshot({"-p", target.pid_text(), "-n", "1", "--pidfile", path}), 1, path);
    CHECK(contents_of(path) == text);
  }
}

TEST_CASE("with a full disk the report is still printed and the old file is kept", "[refusals]") {
  const Scratch scratch;
  const Target target({target_path("shares")});
  const std::string old = scratch.write("old.shot", "precious");
  const bool by_limit = GENERATE(false, true);
  const Outcome outcome =
      run(Words{"prlimit", "--fsize=100"} +
          stackshot({"-p", target.pid_text(), "-n", "20", "-r", "200", "-o", by_limit ? old : "/dev/full"}));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, has("Free some space"));
  CHECK_THAT(outcome.out, has("20 samples") && has("Your code"));
  CHECK(contents_of(old) == "precious");
  CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 1);
}

TEST_CASE("a file that is no sound recording is refused with its cause", "[refusals]") {
  const std::string whole = contents_of(source_path("tests/data/version-1.shot"));
  const Scratch scratch;
  const auto check_file = [&](const std::string& contents, const std::string& cause) {
    check_refused(stackshot({"report", scratch.write("a b.shot", contents)}), 1, cause);
  };
  check_file("", "empty");
  check_file(whole.substr(0, whole.size() / 2), "cut short");
  check_file(R"({"version": 1, "sites": []})", "not a stackshot recording");
  check_file(
      "\x7f"
      "ELF",
      "not a stackshot recording");
  check_file(std::string(1'000'000, '['), "nested");
  check_file(R"({"format": "stackshot", "version": 99})", "newer stackshot");
  check_file(R"({"format": "stackshot", "version": 1})", "damaged");
  fs::resize_file(scratch / "a b.shot", std::uintmax_t{2} << 30);
  check_refused(stackshot({"report", scratch / "a b.shot"}), 1, "1 GiB");
}

}  // namespace stackshot::test
