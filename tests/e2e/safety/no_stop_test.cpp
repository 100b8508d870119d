// Threads that are read by perf events, under --no-stop.

#include <sched.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "harness/catch.hpp"
#include "harness/scripts.hpp"
#include "harness/sources.hpp"
#include "harness/user.hpp"
#include "stackshot/capture/perf/perf_event.hpp"

namespace stackshot::test {
namespace {

/// The kernel gives an ordinary user fewer ticks.
bool has_kernel_ticks(const User& user) {
  return user.is_ourselves() && perf_access() == PerfAccess::kernel_too;
}

Words on_one_processor() { return {"taskset", "-c", std::to_string(::sched_getcpu())}; }

struct KernelTime {
  double share = 0;
  int harmed = 0;
};

KernelTime kernel_time_of(Target& target) {
  KernelTime time;
  std::istringstream(target.verdict()) >> time.share >> time.harmed;
  return time;
}

bool is_on_line(const SeenSample& one, const std::string& file, const std::string& mark) {
  return std::ranges::count(one.lines_in(file), marked_line(file, mark)) > 0;
}

bool is_under(const SeenSample& one, const char* mark) {
  return std::ranges::count(one.lines_in("shares.py"), script_line("shares.py", mark)) > 0;
}

}  // namespace

TEST_CASE("with --no-stop a running thread never leaves its processor for us", "[no-stop]") {
  const User user(GENERATE(false, true));
  Target target(user.command(target_path("gaps"), {"50", "2", "0"}));
  const Sampled sampled = user.sample(target, {"--no-stop", "-n", "100", "-r", "300"});
  CHECK(sampled.window().stops == 0);
  // The target makes a system call after each gap, and an ordinary user gets no tick from inside that.
  const auto cut =
      std::ranges::count_if(sampled.samples, [](const SeenSample& one) { return one.end == StackEnd::cut; });
  CHECK(cut <= (has_kernel_ticks(user) ? 0 : 5));
  CHECK(std::ssize(sampled.with("watch_clock")) + cut == 100);
  for (const SeenSample& one : sampled.with("watch_clock")) REQUIRE(one.count("descend") == 50);

  target.signal(SIGUSR1);
  std::istringstream gaps(target.read_line());
  // Three totals, then each gap that came with a voluntary switch. A page that is read from disk gives one.
  CHECK(std::distance(std::istream_iterator<double>(gaps), {}) <= 3 + 2);
}

TEST_CASE("with --no-stop a wait is not stopped for its frame pointer", "[no-stop]") {
  const Scratch scratch;
  compile(scratch, "g++ -std=c++20 -g -pthread @blockers.cpp -o blockers -O0");
  Target target({scratch / "blockers"});
  const Sampled sampled = sample(target.pid(), {"--no-stop", "-n", "10", "-r", "200"});
  CHECK(target.verdict() == "done\n");
  CHECK(sampled.window().stops == 0);
  CHECK(sampled.with("run_blocker").size() >= 8 * 10);
}

TEST_CASE("where perf events are forbidden --no-stop refuses before it launches", "[no-stop]") {
  const Scratch scratch;
  const Outcome outcome = run(stackshot_without_perf({"--no-stop", "--", "touch", "ran"}), {scratch.path()});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, has("--no-stop needs perf events") && has("seccomp") && has("--cap-add PERFMON"));
  CHECK(std::filesystem::is_empty(scratch.path()));
}

// With 400 samples a share's standard error is 2.5 points.
TEST_CASE("time in the kernel stays on its line and no call falls short", "[no-stop][paced]") {
  const User user(GENERATE(false, true));
  const std::string way = GENERATE("long", "short", "read", "buffered", "faults");
  CAPTURE(way, has_kernel_ticks(user));
  Target target(user.command(target_path("kernel_time"), {way}));
  const Sampled sampled = user.sample(target, {"--no-stop", "-n", "400", "-r", "400"});
  const KernelTime time = kernel_time_of(target);
  CHECK(time.harmed == 0);
  const auto worker = sampled.of_thread("worker");
  CHECK(part_of(worker, [&](const SeenSample& one) { return is_on_line(one, "kernel_time.cpp", way); }) ==
        Approx(time.share).margin(0.2));
  for (const SeenSample& one : worker) {
    INFO(one.text());
    if (one.syscall == "getrandom" || one.syscall == "read") REQUIRE(is_on_line(one, "kernel_time.cpp", way));
  }
  if (way == "long")
    CHECK(part_of(worker, [](const SeenSample& one) { return one.syscall == "getrandom"; }) > 0.25);
}

#ifdef __x86_64__
TEST_CASE("a tick names a call whose number the C library passes as an argument", "[no-stop]") {
  SKIP_UNLESS(perf_access() == PerfAccess::kernel_too, "a tick in the kernel needs root");
  const Scratch scratch;
  std::filesystem::create_directory(scratch / "newer");
  compile(scratch, "gcc -O2 -shared -fPIC -DLIBRARY @built/cancellable.c -o newer/libc.so.6");
  compile(scratch, "gcc -O2 @built/cancellable.c -ldl -o cancellable");
  const Target target({scratch / "cancellable"}, {scratch.path()});
  const Sampled sampled = sample(target.pid(), {"--no-stop", "-n", "30", "-r", "200"});
  CHECK(part_of(sampled.samples, [](const SeenSample& one) { return one.syscall == "getrandom"; }) > 0.8);
}
#endif

TEST_CASE("dump reads a running thread without a stop too", "[no-stop]") {
  const Target target({target_path("stacks"), "lambdas"});
  const Scratch scratch;
  CHECK_THAT(run_ok(stackshot({"dump", "--no-stop", "-p", target.pid_text(), "-o", scratch / "a.shot"})),
             has("sit"));
  CHECK(read_samples(scratch / "a.shot").window().stops == 0);
}

TEST_CASE("dump and top refuse --no-stop where perf events are forbidden", "[no-stop]") {
  const Target target({target_path("sleeper")});
  const Words command =
      stackshot_without_perf({GENERATE("dump", "top"), "--no-stop", "-p", target.pid_text()});
  std::string line;
  for (const std::string& word : command) line += " '" + word + "'";
  // `script` gives it a terminal.
  const Outcome outcome = run({"script", "-qec", line, "/dev/null"}, {.environment = {"TERM=xterm"}});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, has("--no-stop needs perf events"));
}

TEST_CASE("by default no perf event is opened, so the target keeps all of its locked memory", "[no-stop]") {
  const Target target({target_path("kernel_time"), "read"});
  const Scratch scratch;
  const bool no_stop = GENERATE(false, true);
  Child sampler(
      stackshot(Words{"-q", "--signals", "-r", "200", "-o", scratch / "a.shot", "-p", target.pid_text()} +
                (no_stop ? kNoStop : Words{})));
  sampler.expect_error_text("ready");
  sampler.signal(SIGUSR1);
  sampler.expect_error_text("window open");
  const auto has_buffer = [&] {
    return contents_of("/proc/" + sampler.pid_text() + "/maps").find("[perf_event]") != std::string::npos;
  };
  wait_for_wakes(sampler, 40);
  CHECK(has_buffer() == no_stop);
  sampler.signal(SIGUSR2);
  sampler.expect_error_text("saved");
  CHECK_FALSE(has_buffer());
}

TEST_CASE("a return address that outlasts its system call is not believed", "[no-stop]") {
  const User user(true);
  // On our processor, the thread looks as if it had been woken in that call.
  const Words beside = on_one_processor();
  const Target target(beside + user.command(target_path("stale_call"), {}));
  const Sampled sampled = user.sample(target, {"--no-stop", "-n", "100", "-r", "200"}, beside);
  const std::vector<SeenSample> after_wait(sampled.samples.end() - 50, sampled.samples.end());
  CHECK(std::ranges::count_if(after_wait,
                              [](const SeenSample& one) { return one.has("compute(long, long"); }) >= 48);
}

TEST_CASE("short calls keep their share where we take their processor", "[no-stop][paced]") {
  const User user(GENERATE(false, true));
  CAPTURE(has_kernel_ticks(user));
  const Words beside = on_one_processor();
  Target target(beside + user.command(target_path("kernel_time"), {"short"}));
  const auto worker =
      user.sample(target, {"--no-stop", "-n", "400", "-r", "400"}, beside).of_thread("worker");
  CHECK(part_of(worker, [](const SeenSample& one) { return is_on_line(one, "kernel_time.cpp", "short"); }) ==
        Approx(kernel_time_of(target).share).margin(0.2));
}

TEST_CASE("a stack past the kernel's copy is cut", "[no-stop]") {
  const std::string mode = GENERATE("deep", "large", "alternate");
  const Target sitting({target_path("stacks"), mode});
  const SeenSample cut = sample(sitting.pid(), {"--no-stop", "-n", "10", "-r", "200"}).samples.back();
  INFO(cut.text());
  CHECK(cut.end == StackEnd::cut);
  CHECK_THAT(cut.reason, has("64 KiB"));
  CHECK(cut.has("sit"));
  CHECK_FALSE(cut.has("_start"));
}

TEST_CASE("an untouched buffer does not cut even the first stack", "[no-stop]") {
  const Target sitting({target_path("stacks"), "lambdas"});
  const SeenSample first = sample(sitting.pid(), {"--no-stop", "-n", "1"}).samples.at(0);
  INFO(first.text());
  CHECK(first.end != StackEnd::cut);
}

TEST_CASE("a long read under a large frame has its whole stack", "[no-stop]") {
  const User user(GENERATE(false, true));
  const Target target(user.command(target_path("long_read"), {}));
  const auto reads = user.sample(target, {"--no-stop", "-n", "100", "-r", "300"}).with("read_much");
  const StackEnd end = has_kernel_ticks(user) ? StackEnd::complete : StackEnd::inferred;
  CHECK(part_of(reads, [&](const SeenSample& one) { return one.end == end && one.has("start_thread"); }) >
        0.75);
}

TEST_CASE("more threads run than an ordinary user has buffers for", "[no-stop]") {
  const User user(true);
  const Target target(user.command(target_path("spinners"), {"40"}));
  const Sampled sampled =
      user.sample(target, {"--no-stop", "-n", "3", "-r", "10"}, {"prlimit", "--memlock=0"});
  CHECK(sampled.with("spin_here").size() == 3 * 40);
}

TEST_CASE("unbuffered Python loses no output and its write keeps its line", "[no-stop][paced]") {
  const Words options = GENERATE(Words{}, kNoStop);
  const Scratch scratch;
  const std::string count =
      run_ok(Words{"sh", "-c", R"("$@" | wc -c)", "sh"} + stackshot({"-q", "-o", "a.shot"}) + options +
                 Words{"--", python3(), "-u", script("flood.py"), "150"},
             {scratch.path()});
  const Sampled sampled = read_samples(scratch / "a.shot");
  CHECK(sampled.window().disturbed.empty());
  CHECK(std::stol(count) == 600'000'000);
  std::size_t on_line = 0;
  for (const SeenSample& one : sampled.samples) {
    INFO(one.text());
    if (one.syscall != "write") continue;
    const auto lines = one.lines_in("flood.py");
    REQUIRE(std::ranges::count(lines, script_line("flood.py", "think")) == 0);
    on_line +=
        lines == std::vector{script_line("flood.py", "write"), script_line("flood.py", "shout")} ? 1 : 0;
  }
  CHECK(on_line >= 5);
}

TEST_CASE("script frames of a thread that is not stopped are true or unknown", "[no-stop]") {
  const Target target({python3(), script("shares.py")});
  const Sampled sampled = sample(target.pid(), {"--no-stop", "-n", "200", "-r", "200"});
  for (const SeenSample& one : sampled.samples) {
    INFO(one.text());
    if (one.has("fibonacci")) REQUIRE(is_under(one, "first"));
    if (one.has("deflate")) REQUIRE_FALSE((is_under(one, "first") || is_under(one, "second")));
    if (one.has("fibonacci") && one.sample.state == ThreadState::running)
      REQUIRE(one.end != StackEnd::complete);
  }
  CHECK_FALSE(sampled.with("deflate").empty());
}

TEST_CASE("script frames of a thread that is not stopped are often known", "[no-stop][paced]") {
  const Target target({python3(), script("shares.py")});
  const Sampled sampled = sample(target.pid(), {"--no-stop", "-n", "200", "-r", "200"});
  CHECK(part_of(sampled.samples, [&](const SeenSample& one) {
          return is_under(one, "first") || is_under(one, "second") || is_under(one, "third");
        }) > 0.4);
}

TEST_CASE("script frames that were read long before and after a tick are not believed",
          "[no-stop][paced][alone]") {
  const Words beside = GENERATE(false, true) ? on_one_processor() : Words();
  CAPTURE(beside);
  const Target target(beside + Words{python3(), script("deep_turns.py")});
  const Sampled sampled = User(false).sample(target, {"--no-stop", "-n", "50", "-r", "50"}, beside);
  const std::vector<SeenSample> compressing = sampled.with("deflate");
  CHECK(sampled.with("descend").size() < sampled.samples.size());
  CHECK(std::ranges::count_if(compressing, [](const SeenSample& one) { return one.has("count_up"); }) == 0);
}

}  // namespace stackshot::test
