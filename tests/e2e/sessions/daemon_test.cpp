#include <sys/ptrace.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "harness/catch.hpp"
#include "harness/sampled.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

/// A daemon ends with its target, so none outlives a test.
struct Scene {
  Words daemon(const Words& options) const {
    return stackshot({"-p", target.pid_text(), "--daemon"}) + options;
  }

  Scratch scratch;
  Setting setting{scratch.path()};
  Target target{{target_path("sleeper")}};
};

void wait_for_text(const std::string& path, const std::string& text) {
  wait_until(text, [&] { return read_file(path, 1 << 24).value_or("").find(text) != std::string::npos; });
}

void take_window(pid_t daemon, const std::string& log) {
  ::kill(daemon, SIGUSR1);
  wait_for_text(log, "window open");
  ::kill(daemon, SIGUSR2);
  wait_for_text(log, "saved");
}

}  // namespace

TEST_CASE("a daemon works with any standard stream closed", "[daemon]") {
  const std::string closed = GENERATE("<&-", ">&-", "2>&-", "<&- >&- 2>&-");
  CAPTURE(closed);
  const Scene scene;
  run_ok(Words{"sh", "-c", "\"$@\" " + closed, "sh"} +
             scene.daemon({"--pidfile", "s.pid", "-o", "a.shot", "--log", "log"}),
         scene.setting);
  const pid_t daemon = std::stoi(contents_of(scene.scratch / "s.pid"));
  take_window(daemon, scene.scratch / "log");
  CHECK(read_samples(scene.scratch / "a.shot").recording.processes.at(0).pid == scene.target.pid());
  ::kill(daemon, SIGTERM);
  wait_until("the daemon's end", [&] { return !exists(scene.scratch / "s.pid"); });
}

TEST_CASE("a daemon holds no descriptor of the shell that started it", "[daemon]") {
  const Scene scene;
  // This returns only at the end of the output.
  const std::string pid = run_ok(Words{"sh", "-c", "\"$@\" 7>&1", "sh"} + scene.daemon({}), scene.setting);
  CHECK(::kill(std::stoi(pid), 0) == 0);
}

TEST_CASE("of daemons that start together one takes the pidfile", "[daemon]") {
  const Scene scene;
  for (const std::string round : {"a", "b", "c"}) {
    std::list<Child> starters;
    for (int count = 0; count < 4; ++count)
      starters.emplace_back(scene.daemon({"--pidfile", round, "-o", "/dev/null"}), scene.setting);
    std::string started;
    for (Child& starter : starters) {
      const Outcome outcome = starter.finish();
      started += outcome.out;
      if (outcome.status != 0) CHECK_THAT(outcome.err, has("belongs to the running process"));
    }
    CHECK(started == contents_of(scene.scratch / round));
  }
}

TEST_CASE("two samplers never share a recording's name", "[daemon]") {
  const Scene scene;
  const pid_t first = std::stoi(run_ok(scene.daemon({"-o", "a.shot", "--log", "1"}), scene.setting));
  const Outcome second = run(scene.daemon({"-o", scene.scratch / "./a.shot", "--log", "2"}), scene.setting);
  const std::string other = "a.pid" + std::string(trim(second.out)) + ".shot";
  CHECK_THAT(second.err, has(other) && has(std::to_string(first)));
  take_window(first, scene.scratch / "1");
  const std::string saved = contents_of(scene.scratch / "a.shot");
  take_window(std::stoi(second.out), scene.scratch / "2");
  CHECK(contents_of(scene.scratch / "a.shot") == saved);
  CHECK(exists(scene.scratch / other));
}

TEST_CASE("an attach that is kept from every sample fails", "[daemon]") {
  const Scene scene;
  const Target spinning({target_path("shares")});
  Child sampler(stackshot({"-p", spinning.pid_text(), "--signals", "--once", "-r", "100"}), scene.setting);
  sampler.expect_error_text("ready");
  REQUIRE(::ptrace(PTRACE_SEIZE, spinning.pid(), 0, 0) == 0);
  sampler.signal(SIGUSR1);
  sampler.expect_error_text("window open");
  wait_for_wakes(sampler, 20);
  sampler.signal(SIGUSR2);
  const Outcome outcome = sampler.finish();
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, has("another tracer"));
}

TEST_CASE("windows wait while too many are unsaved", "[daemon]") {
  const Scene scene;
  // Saving the first window blocks until this pipe is read.
  run_ok({"mkfifo", scene.scratch / "a.shot"});
  const pid_t daemon = std::stoi(
      run_ok(scene.daemon({"-q", "-o", "a.shot", "--log", "log", "--pidfile", "s.pid"}), scene.setting));
  std::size_t most_threads = 0;
  wait_until("the backlog", [&] {
    for (const int signal : {SIGUSR1, SIGUSR2}) ::kill(daemon, signal);
    most_threads = std::max(most_threads, thread_states(daemon).size());
    return contents_of(scene.scratch / "log").find("faster than they are saved") != std::string::npos;
  });
  CHECK(most_threads <= 5);
  CHECK_THAT(run_ok({"cat", scene.scratch / "a.shot"}), has("stackshot"));
  // The window that had to wait opens with no further start signal.
  wait_until("the next window", [&] { return exists(scene.scratch / "a.33.shot"); });
  ::kill(daemon, SIGTERM);
  wait_until("the daemon's end", [&] { return !exists(scene.scratch / "s.pid"); });
}

}  // namespace stackshot::test
