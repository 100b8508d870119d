#include <algorithm>
#include <array>
#include <csignal>
#include <random>
#include <sstream>
#include <thread>

#include "harness/catch.hpp"
#include "harness/sources.hpp"
#include "stackshot/capture/waiting/thread_probe.hpp"

namespace stackshot::test {
namespace {

struct ServerFigures {
  long requests = 0;
  long interruptions = 0;
  long timeouts = 0;
  double waiting = 0;
};

ServerFigures ask(Target& server) {
  server.send_line();
  ServerFigures figures;
  std::istringstream(server.read_line()) >> figures.requests >> figures.interruptions >> figures.timeouts >>
      figures.waiting;
  return figures;
}

bool has_stopped_thread(pid_t pid) { return thread_states(pid).find_first_of("tT") != std::string::npos; }

bool is_stopped(pid_t pid) { return thread_states(pid).find_first_not_of('T') == std::string::npos; }

/// A sampler that goes as fast as it may.
struct Sampling {
  explicit Sampling(const Child& target, const char* rate = "1000")
      : sampler(stackshot(
            {"-q", "--signals", "--once", "-r", rate, "-p", target.pid_text(), "-o", scratch / "a.shot"})) {
    sampler.expect_error_text("ready");
    sampler.signal(SIGUSR1);
    sampler.expect_error_text("window open");
  }

  Sampled finish() {
    sampler.signal(SIGUSR2);
    REQUIRE(sampler.finish().status == 0);
    return read_samples(scratch / "a.shot");
  }

  Scratch scratch;
  Child sampler;
};

}  // namespace

TEST_CASE("blocked calls notice nothing and have whole stacks", "[harm]") {
  const std::string flags = GENERATE("", "-O0", "-O2 -fno-omit-frame-pointer");
  CAPTURE(flags);
  const Scratch scratch;
  if (!flags.empty()) compile(scratch, "g++ -std=c++20 -g -pthread @blockers.cpp -o blockers " + flags);
  Target target({flags.empty() ? target_path("blockers") : scratch / "blockers"});
  const Sampled sampled = sample(target.pid(), {"-n", "50", "-r", "200"});
  CHECK(target.verdict() == "done\n");

  CHECK(sampled.with("run_blocker").size() >= 8 * 50);
  for (const SeenSample& one : sampled.samples) {
    INFO(one.text());
    CHECK(one.end != StackEnd::cut);
    const bool is_leaf = arch::kHasLinkRegister && one.thread.name == "semtimedop";
    if ((flags.empty() && !is_leaf) || one.thread.name == "futex") CHECK(one.end == StackEnd::complete);
    // The sleeper may wake during a slow window.
    if (one.thread.name == "blockers" || one.sample.state == ThreadState::running ||
        one.thread.name == "clock_nanosleep")
      continue;
    CHECK(one.syscall == one.thread.name);
    CHECK(std::ranges::count(one.lines_in("blockers.cpp"), marked_line("blockers.cpp", "block")) == 1);
  }
  // Code with frame pointers needs one stop for each wait that cannot tell, but not one at every instant.
  CHECK(sampled.window().stops <=
        (flags.empty() ? 0 : 20) +
            static_cast<std::size_t>(std::ranges::count_if(
                sampled.samples,
                [](const SeenSample& one) { return one.sample.state == ThreadState::running; })) *
                4);
}

TEST_CASE("a busy epoll server gets no EINTR and its timeouts expire", "[harm]") {
  Target server({target_path("server"), "0.00005", "0.00002", "gaps"});
  ask(server);
  const Sampled sampled = sample(server.pid(), {"-n", "2000", "-r", "500"});
  const ServerFigures figures = ask(server);
  CHECK(sampled.window().instants == 2000);
  for (const SeenSample& one : sampled.samples) {
    INFO(one.text());
    REQUIRE(one.end == StackEnd::complete);
  }
  CHECK(figures.requests > 400);
  CHECK(figures.interruptions == 0);
  CHECK(figures.timeouts >= figures.requests / 200 - 1);
}

TEST_CASE("a server's waiting is sampled near its own figure", "[harm][paced][alone]") {
  Target server({target_path("server"), "0.0007", "0.0003"});
  ask(server);
  const Sampled sampled = sample(server.pid(), Words{"-n", "1000", "-r", "250"} + GENERATE(Words{}, kNoStop));
  CHECK(sampled.share_of("wait_for_request") == Approx(ask(server).waiting).margin(0.08));
}

TEST_CASE("a wait that ends before a tick can come keeps its share", "[no-stop][paced]") {
  Target server({target_path("server"), "0.00009", "0.000015"});
  ask(server);
  const Sampled sampled = sample(server.pid(), Words{"-n", "1000", "-r", "250"} + kNoStop);
  CHECK(sampled.share_of("wait_for_request") > ask(server).waiting / 2);
}

TEST_CASE("a storm of queued signals loses and doubles none", "[harm]") {
  Target target({target_path("storm")});
  const Sampled sampled = sample(target.pid(), {"-n", "1000", "-r", "1000"});
  CHECK_THAT(sampled.first_broken(), is_empty());
  target.send_line();
  target.expect_line("progressing");
  CHECK(target.verdict() == "lost 0, out of order 0, stormy\n");
}

TEST_CASE("a sampler that is killed or suspended at any moment leaves nothing stopped", "[harm]") {
  Target target({target_path("storm")});
  std::mt19937 random(7);
  for (std::size_t round = 0; round < 240; ++round) {
    const int signal = std::array{SIGKILL, SIGKILL, SIGKILL, SIGTSTP, SIGTSTP, SIGTERM}[round % 6];
    Sampling sampling(target);
    wait_for_wakes(sampling.sampler, 3);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 1000));  // The random moment.
    sampling.sampler.signal(signal);
    if (signal == SIGTSTP) {
      wait_until("the sampler's stop", [&] { return is_stopped(sampling.sampler.pid()); });
    } else {
      sampling.sampler.finish();
    }
    REQUIRE_FALSE(is_traced(target.pid()));
    REQUIRE_FALSE(has_stopped_thread(target.pid()));
    target.send_line();
    target.expect_line("progressing");
  }
  CHECK(target.verdict() == "lost 0, out of order 0, stormy\n");
}

TEST_CASE("a stopped target is sampled and stays stopped", "[harm]") {
  const Scratch scratch;
  compile(scratch, "g++ -std=c++20 -g -O0 -pthread @churn.cpp -o churn");
  const Target target({scratch / "churn", "vfork-often"});
  target.signal(SIGSTOP);
  wait_until("the stop", [&] { return is_stopped(target.pid()); });
  const Sampled sampled = sample(target.pid());
  CHECK_THAT(sampled.first_broken(), is_empty());
  CHECK(sampled.with("steady").size() == 20);
  CHECK(std::ranges::count(sampled.samples, ThreadState::stopped,
                           [](const SeenSample& one) { return one.sample.state; }) >= 30);
  wait_until("every thread to be stopped again", [&] { return is_stopped(target.pid()); });
}

TEST_CASE("a sleep that goes on after Ctrl-Z and fg keeps its name", "[harm]") {
  const Target target({target_path("sleeper")});
  wait_until("the sleep", [&] { return thread_states(target.pid()) == "S"; });
  target.signal(SIGSTOP);
  wait_until("the stop", [&] { return is_stopped(target.pid()); });
  target.signal(SIGCONT);
  wait_until("the sleep to go on", [&] { return thread_states(target.pid()) == "S"; });
  CHECK(sample(target.pid()).samples.back().syscall == "clock_nanosleep");
}

TEST_CASE("job control works during a window", "[harm]") {
  Target target({target_path("storm")});
  Sampling sampling(target);
  for (int round = 0; round < 40; ++round) {
    target.signal(SIGSTOP);
    wait_until("the stop", [&] { return is_stopped(target.pid()); });
    wait_for_wakes(sampling.sampler, 3);
    wait_until("the stop to hold", [&] { return is_stopped(target.pid()); });
    target.signal(SIGCONT);
    target.send_line();
    target.expect_line("progressing");
  }
  const Sampled sampled = sampling.finish();
  CHECK(std::ranges::any_of(sampled.samples,
                            [](const SeenSample& one) { return one.sample.state == ThreadState::stopped; }));
  CHECK(target.verdict() == "lost 0, out of order 0, stormy\n");
}

TEST_CASE("gdb can attach between instants which are then missed", "[harm]") {
  const Target target({target_path("shares")});
  Sampling sampling(target, "50");
  std::optional<Child> gdb;
  // gdb's own attach fails in the few microseconds that we hold a thread.
  for (std::string answer; answer != "attached 1";) {
    gdb.emplace(Words{"gdb", "-q", "-nx", "-batch", "-readnever", "-iex", "set debuginfod enabled off", "-p",
                      target.pid_text(), "-ex", "printf \"attached %d\\n\", $_thread", "-ex",
                      "shell read line"});
    while (!(answer = gdb->read_line()).starts_with("attached")) {
    }
  }
  const Outcome second = run(stackshot({"dump", "-p", target.pid_text()}));
  CHECK(second.status == 1);
  CHECK_THAT(second.err, has("already traced by " + gdb->pid_text() + " (gdb)"));
  wait_for_wakes(sampling.sampler, 20);
  gdb->finish();
  wait_for_wakes(sampling.sampler, 30);
  const Sampled sampled = sampling.finish();
  CHECK(sampled.window().missed >= 10);
  CHECK(sampled.samples.back().sample.time > 0.02 * sampled.window().missed);
  CHECK_THAT(sampled.recording.notes.at(0), has("another tracer"));
}

TEST_CASE("a steady thread is in every instant whatever the others do", "[harm][paced]") {
  const std::string mode = GENERATE("threads", "leader-exits", "vfork", "vfork-often");
  CAPTURE(mode);
  Target target({target_path("churn"), mode});
  const Sampled sampled = sample(target.pid(), {"-n", "300", "-r", "300"});
  CHECK(sampled.window().instants == 300);
  CHECK(sampled.of_thread("steady").size() == 300);
  CHECK(sampled.with("steady").size() == 300);
  CHECK_FALSE(is_traced(target.pid()));
  CHECK_FALSE(has_stopped_thread(target.pid()));
  for (const SeenSample& one : sampled.samples) {
    INFO(one.text());
    REQUIRE((mode != "threads" || one.end == StackEnd::complete));
  }
  if (mode != "vfork") return;
  CHECK(sampled.with("wait_in_vfork").size() >= 290);
  // On Arm vfork's return address is in a register, which cannot be had without a stop.
  for (const SeenSample& one : sampled.samples)
    REQUIRE((one.end == StackEnd::complete || (arch::kHasLinkRegister && one.end == StackEnd::inferred)));
  CHECK(target.verdict() == "woke\n");
}

TEST_CASE("a thread just let go from a stop is not taken to be waiting", "[harm][paced]") {
  const Target target({target_path("two_phases")});
  const LiveProcess process = LiveProcess::open(target.pid()).value();
  ThreadProbe probe(process, target.pid());
  int waiting = 0;
  for (int round = 0; round < 100; ++round) {
    target.signal(SIGSTOP);
    wait_until("the stop", [&] { return is_stopped(target.pid()); });
    target.signal(SIGCONT);
    const Activity activity = probe.activity().value();
    waiting += activity.running || activity.call ? 0 : 1;
  }
  CHECK(waiting <= 2);  // It may really wait for a page.
}

TEST_CASE("exec from any thread is followed", "[harm][paced]") {
  // Yama forgets whom a process allows when another thread calls exec, so the sampler is made its parent.
  const Scratch scratch;
  Child sampler({"sh", "-c", R"("$1" exec & exec "$0" -n 150 -r 100 -o a.shot -p $!)", stackshot_path(),
                 target_path("churn")},
                {scratch.path()});
  sampler.expect_error_text("saved");
  const Sampled sampled = read_samples(scratch / "a.shot");
  CHECK(sampled.window().instants == 150);
  CHECK(sampled.with("steady").size() > 25);
  CHECK(sampled.recording.processes.size() > 3);
  CHECK_FALSE(is_traced(sampled.recording.processes.at(0).pid));
}

TEST_CASE("a PID that is used again is not the target", "[harm]") {
  SKIP_UNLESS(run({"unshare", "-pf", "--mount-proc", "true"}).status == 0, "choosing a PID needs root");
  const Scratch scratch;
  const char* script = R"sh(
    mkfifo said; "$1" >said & first=$!; read line <said
    "$0" -q -r 200 -d 1m -p $first -o a.shot & sampler=$!
    until grep -q shares /proc/$sampler/maps; do :; done
    kill -TSTP $sampler; until grep -q 'State:.T' /proc/$sampler/status; do :; done
    kill -KILL $first; wait $first
    echo $((first - 1)) >/proc/sys/kernel/ns_last_pid; "$2" vdso >said & second=$!; read line <said
    kill -CONT $sampler; wait $sampler && [ $first = $second ])sh";
  run_ok({"unshare", "-pf", "--kill-child", "--mount-proc", "sh", "-c", script, stackshot_path(),
          target_path("shares"), target_path("stacks")},
         {scratch.path()});
  const Sampled sampled = read_samples(scratch / "a.shot");
  CHECK(sampled.with("in_vdso").empty());
  CHECK(sampled.recording.processes.size() == 1);
}

TEST_CASE("a long write is whole and is sampled while it runs", "[harm]") {
  Target target({target_path("long_write")});
  Sampling sampling(target, "200");
  wait_for_wakes(sampling.sampler, 20);
  target.send_line();
  CHECK(target.read_line() == "whole");
  const auto writing = sampling.finish().with("write_it_all");
  CHECK(std::ranges::any_of(writing,
                            [](const SeenSample& one) { return one.sample.state == ThreadState::running; }));
}

}  // namespace stackshot::test
