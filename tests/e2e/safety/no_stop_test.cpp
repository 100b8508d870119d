// Threads that are read by perf events: under --no-stop, and by default where a stop could do harm.

#include <sched.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "harness/catch.hpp"
#include "harness/scripts.hpp"
#include "harness/sources.hpp"
#include "stackshot/capture/perf/perf_event.hpp"

namespace stackshot::test {
namespace {

/// Runs programs as ourselves or, for root, as an ordinary user, to whom the kernel gives fewer ticks.
class User {
 public:
  explicit User(bool is_ordinary) {
    if (is_ordinary && is_root()) prefix_ = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"};
    std::filesystem::permissions(scratch_.path(), std::filesystem::perms::all);
  }

  bool has_kernel_ticks() const { return prefix_.empty() && perf_access() == PerfAccess::kernel_too; }

  /// The user may have no way into the build's folder.
  Words command(const std::string& program, const Words& arguments) const {
    if (prefix_.empty()) return Words{program} + arguments;
    const std::string copy = scratch_ / std::filesystem::path(program).filename();
    std::filesystem::copy_file(program, copy);
    return prefix_ + Words{copy} + arguments;
  }

  Sampled sample(const Child& target, const Words& options, const Words& wrapper = {}) const {
    run_ok(wrapper + command(stackshot_path(),
                             Words{"-q", "--no-source", "-o", "a.shot", "-p", target.pid_text()} + options),
           {scratch_.path(), {"ASAN_OPTIONS=detect_leaks=0"}});
    return read_samples(scratch_ / "a.shot");
  }

 private:
  Scratch scratch_;
  Words prefix_;
};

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

template <typename Predicate>
double part_of(const std::vector<SeenSample>& samples, Predicate holds) {
  return static_cast<double>(std::ranges::count_if(samples, holds)) / static_cast<double>(samples.size());
}

}  // namespace

TEST_CASE("with --no-stop a running thread never leaves its processor for us", "[no-stop]") {
  const User user(GENERATE(false, true));
  Target target(user.command(target_path("gaps"), {"50", "2", "0"}));
  const Sampled sampled = user.sample(target, {"--no-stop", "-n", "100", "-r", "300"});
  CHECK(sampled.window().stops == 0);
  CHECK(sampled.with("watch_clock").size() == 100);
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
  CAPTURE(way, user.has_kernel_ticks());
  Target target(user.command(target_path("kernel_time"), {way}));
  const Sampled sampled = user.sample(target, {"--no-stop", "-n", "400", "-r", "400"});
  const KernelTime time = kernel_time_of(target);
  CHECK(time.harmed == 0);
  const auto worker = sampled.of_thread("worker");
  CHECK(part_of(worker, [&](const SeenSample& one) { return is_on_line(one, "kernel_time.cpp", way); }) ==
        Approx(time.share).margin(0.25));
  for (const SeenSample& one : worker) {
    INFO(one.text());
    if (one.syscall == "getrandom" || one.syscall == "read") REQUIRE(is_on_line(one, "kernel_time.cpp", way));
  }
  if (way == "long")
    CHECK(part_of(worker, [](const SeenSample& one) { return one.syscall == "getrandom"; }) > 0.25);
}

TEST_CASE("by default a thread that is much in the kernel has no call cut short", "[no-stop][paced]") {
  const User user(GENERATE(false, true));
  const std::string call = GENERATE("recvmmsg", "sendmmsg", "writev", "read", "pread64");
  CAPTURE(call, user.has_kernel_ticks());
  Target target(user.command(target_path("delicate_calls"), {call}));
  const Sampled sampled = user.sample(target, {"-n", "150", "-r", "400"});
  CHECK(target.verdict() == "0\n");
  CHECK(part_of(sampled.of_thread("worker"),
                [](const SeenSample& one) { return is_on_line(one, "delicate_calls.cpp", "call"); }) > 0.85);
}

TEST_CASE("a return address that outlasts its system call is not believed", "[no-stop]") {
  const User user(true);
  // On our processor, the thread looks as if it had been woken in that call.
  const Words beside = on_one_processor();
  const Target target(beside + user.command(target_path("stale_call"), {}));
  const Sampled sampled = user.sample(target, {"--no-stop", "-n", "100", "-r", "200"}, beside);
  const std::vector<SeenSample> after_wait(sampled.samples.end() - 40, sampled.samples.end());
  CHECK(part_of(after_wait, [](const SeenSample& one) { return one.count("compute(long, long") > 0; }) > 0.9);
}

TEST_CASE("short calls keep their share where we take their processor", "[no-stop][paced]") {
  const User user(GENERATE(false, true));
  CAPTURE(user.has_kernel_ticks());
  const Words beside = on_one_processor();
  Target target(beside + user.command(target_path("kernel_time"), {"short"}));
  const auto worker =
      user.sample(target, {"--no-stop", "-n", "400", "-r", "400"}, beside).of_thread("worker");
  CHECK(part_of(worker, [](const SeenSample& one) { return is_on_line(one, "kernel_time.cpp", "short"); }) ==
        Approx(kernel_time_of(target).share).margin(0.25));
}

TEST_CASE("by default a thread that computes is stopped", "[no-stop]") {
  const Target target({target_path("stacks"), "vdso"});
  CHECK(sample(target.pid(), {"-n", "60", "-r", "100"}).window().stops > 0);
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
  const Target target(user.command(target_path("kernel_time"), {"read", "under a large frame"}));
  const auto reads = user.sample(target, {"--no-stop", "-n", "100", "-r", "300"}).with("enter_kernel");
  const StackEnd end = user.has_kernel_ticks() ? StackEnd::complete : StackEnd::inferred;
  CHECK(part_of(reads, [&](const SeenSample& one) { return one.end == end && one.has("start_thread"); }) >
        0.5);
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
  // By default, one write may meet a stop before any has been seen to wait.
  const bool was_disturbed = !sampled.window().disturbed.empty();
  CHECK_FALSE((was_disturbed && options == kNoStop));
  CHECK(600'000'000 - std::stol(count) <= (was_disturbed ? 4'000'000 : 0));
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
  const auto is_under = [](const SeenSample& one, const char* mark) {
    return std::ranges::count(one.lines_in("shares.py"), script_line("shares.py", mark)) > 0;
  };
  for (const SeenSample& one : sampled.samples) {
    INFO(one.text());
    if (one.has("fibonacci")) REQUIRE(is_under(one, "first"));
    if (one.has("deflate")) REQUIRE_FALSE((is_under(one, "first") || is_under(one, "second")));
    if (one.has("fibonacci") && one.sample.state == ThreadState::running)
      REQUIRE(one.end != StackEnd::complete);
  }
  CHECK(part_of(sampled.samples, [&](const SeenSample& one) {
          return is_under(one, "first") || is_under(one, "second") || is_under(one, "third");
        }) > 0.4);
}

}  // namespace stackshot::test
