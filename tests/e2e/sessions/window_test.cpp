#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "harness/catch.hpp"
#include "harness/sources.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

using Json = nlohmann::json;

Json site_at(const Json& report, const std::string& file, const std::string& mark) {
  for (const Json& site : report["sites"]) {
    if (site["file"] == source_path("tests/targets/" + file) && site["line"] == marked_line(file, mark))
      return site;
  }
  throw std::runtime_error("no site at " + mark + " in " + report.dump());
}

double share_at(const Json& report, const std::string& mark) {
  return site_at(report, "shares.cpp", mark)["share"];
}

/// A sampler that is waiting for its first signal.
struct Waiting {
  explicit Waiting(const Words& options = {})
      : sampler(stackshot({"record", "-q", "--signals", "-p", target.pid_text(), "-o", scratch / "w.shot"}) +
                options) {
    sampler.expect_error_text("ready");
  }

  void open() {
    sampler.signal(SIGUSR1);
    sampler.expect_error_text("window open");
  }

  void close(const std::string& file) {
    sampler.signal(SIGUSR2);
    sampler.expect_error_text("saved " + scratch / file);
  }

  /// Both signals are pending when the sampler next looks.
  void send_both() {
    sampler.signal(SIGSTOP);
    wait_until("the sampler's stop", [&] { return thread_states(sampler.pid()).starts_with('T'); });
    for (const int signal : {SIGUSR2, SIGUSR1, SIGCONT}) sampler.signal(signal);
  }

  Scratch scratch;
  Target target{{target_path("shares")}};
  Child sampler;
};

}  // namespace

// With 600 samples a share's standard error is at most 2 points, so 10 points is five of them.
TEST_CASE("shares that the clock fixes are ranked right", "[window][paced]") {
  const Scratch scratch;
  const Target target({target_path("shares"), "0.25"});
  const Words source = GENERATE(Words{}, kNoStop);
  const Json report = Json::parse(run_ok(
      stackshot({"-p", target.pid_text(), "-n", "600", "-r", "150", "--json"}) + source, {scratch.path()}));
  CHECK(report["instants"] == 600);
  // An ordinary user's tick may be dropped at a call that the stack does not show.
  CHECK(report["cut"] <= (source == kNoStop && !is_root() ? 12 : 0));
  CHECK(share_at(report, "first") == Approx(0.4).margin(0.1));
  for (const char* mark : {"second", "sleep", "recursion"})
    CHECK(share_at(report, mark) == Approx(0.2).margin(0.1));
  CHECK(share_at(report, "recursion") <= share_at(report, "descent"));
  CHECK(site_at(report, "shares.cpp", "first")["function"] == "main");

  const Sampled saved = read_samples(scratch / ("shares-" + target.pid_text() + ".shot"));
  const auto naps = saved.with("nap");
  CHECK(std::ranges::count_if(naps, [](const SeenSample& nap) {
          return nap.sample.state == ThreadState::blocked && nap.syscall == "clock_nanosleep";
        }) > 40);
}

TEST_CASE("work with the sampler's own period is not missed", "[window][paced]") {
  const Target target({target_path("shares"), "0.04"});
  const Sampled sampled = sample(target.pid(), Words{"-r", "25", "-n", "150"} + GENERATE(Words{}, kNoStop));
  // Evenly spaced instants would give each 0 or 1.
  CHECK(sampled.share_of("work") == Approx(0.6).margin(0.25));
  CHECK(sampled.share_of("descend") == Approx(0.22).margin(0.19));
}

TEST_CASE("a gfortran program splits 64 to 36 with no -pg", "[window][paced]") {
  const Scratch scratch;
  compile(scratch, "gfortran -O2 -g @built/split.f90 -o split");
  const Json report = Json::parse(
      run_ok(stackshot(GENERATE(Words{}, kNoStop) + Words{"-r", "250", "--json", "--", "./split"}),
             {scratch.path()}));
  const Json assemble = site_at(report, "built/split.f90", "assemble");
  const Json factor = site_at(report, "built/split.f90", "factor");
  CHECK(assemble["function"] == "solver::assemble");
  CHECK(assemble["share"].get<double>() == Approx(0.64).margin(0.1));
  CHECK(factor["share"].get<double>() == Approx(0.36).margin(0.1));
}

TEST_CASE("each kind of thinly spread cost gets its line in a real program", "[window]") {
  const std::string kind = GENERATE("allocation", "copying", "locks", "formatted I/O", "exceptions");
  const Scratch scratch;
  const Target target({target_path("thin_costs"), kind});
  CHECK_THAT(run_ok(stackshot({"-p", target.pid_text(), "-r", "200"}), {scratch.path()}),
             has(kind + ", over "));
}

TEST_CASE("a daemon's windows hold nothing from outside them and are covered evenly", "[window][paced]") {
  const Scratch scratch;
  Target target({target_path("phases"), "2.5"});
  const std::string pid = run_ok(stackshot({"record", "-p", target.pid_text(), "--daemon", "--pidfile",
                                            "s.pid", "-n", "40", "-o", "slow.shot", "--log", "s.log"}),
                                 {scratch.path()});
  CHECK(contents_of(scratch / "s.pid") == pid);
  for (const std::string name : {"slow", "slow.2"}) {
    target.send_line(std::string(trim(pid)));
    target.expect_line("done");
    wait_until("the report", [&] { return exists(scratch / (name + ".txt")); });
    const Sampled sampled = read_samples(scratch / (name + ".shot"));
    CHECK(sampled.with("before").empty());
    CHECK(sampled.with("after").empty());
    CHECK(sampled.window().instants >= 20);
    CHECK(sampled.window().instants <= 40);
    CHECK(sampled.share_of("first_half") == Approx(0.5).margin(0.2));
    // An instant that had to wait for a processor stands for several slots.
    for (const SeenSample& one : sampled.samples) {
      const double slots = one.sample.weight * sampled.window().rate;
      CHECK(slots == Approx(std::max(std::round(slots), 1.0)));
    }
    CHECK_THAT(contents_of(scratch / (name + ".txt")), has("second_half"));
  }
  target.verdict();
  wait_until("the daemon's end", [&] { return !exists(scratch / "s.pid"); });
  CHECK_THAT(contents_of(scratch / "s.log"), has("saved slow.2.shot"));
}

TEST_CASE("a launched command brackets its own phase", "[window]") {
  const Scratch scratch;
  run_ok(stackshot({"--signals", "-q", "-o", "own.shot", "--", target_path("phases"), "0.6"}),
         {scratch.path()});
  const Sampled sampled = read_samples(scratch / "own.shot");
  CHECK(sampled.share_of("_half") > 0.8);
  CHECK(sampled.with("before").empty());
  CHECK(sampled.with("after").empty());
  CHECK_FALSE(sampled.window().whole_run);
}

TEST_CASE("a report that follows the stop signal at once reads the new recording", "[window]") {
  Waiting waiting;
  const Words report = stackshot({"report", "--json", waiting.scratch / "w.shot"});
  CHECK_THAT(run(report).err, has("yet to close a window"));
  waiting.scratch.write("w.shot", contents_of(source_path("tests/data/version-1.shot")));
  waiting.open();
  CHECK_THAT(run(report).err, has("from an earlier run"));
  waiting.sampler.signal(SIGUSR2);
  CHECK(Json::parse(run_ok(report))["processes"][0]["command"] == "shares");
}

TEST_CASE("stray and doubled signals do no harm", "[window]") {
  Waiting waiting;
  waiting.sampler.signal(SIGUSR2);
  waiting.sampler.expect_error_text("no window is open");
  waiting.open();
  waiting.sampler.signal(SIGUSR1);
  waiting.sampler.expect_error_text("already open");
  waiting.close("w.shot");
  waiting.sampler.signal(SIGTERM);
  CHECK(waiting.sampler.finish().status == 0);
  CHECK_FALSE(exists(waiting.scratch / "w.2.shot"));
}

TEST_CASE("both signals at once make a short window or begin the next", "[window]") {
  Waiting waiting;
  waiting.send_both();
  waiting.sampler.expect_error_text("saved");
  CHECK(read_samples(waiting.scratch / "w.shot").samples.empty());
  CHECK(run(stackshot({"report", waiting.scratch / "w.shot"})).status == 0);
  waiting.open();
  waiting.send_both();
  waiting.sampler.expect_error_text("w.2.shot");
  waiting.close("w.3.shot");
}

TEST_CASE("a sampler that is to run once ends with its window", "[window]") {
  Waiting waiting({"--once"});
  waiting.open();
  waiting.close("w.shot");
  CHECK(waiting.sampler.finish().status == 0);
}

TEST_CASE("a signal window with a count closes itself and waits again", "[window]") {
  Waiting waiting({"-r", "100", "-n", "5"});
  for (const char* file : {"w.shot", "w.2.shot"}) {
    waiting.open();
    waiting.sampler.expect_error_text("saved " + waiting.scratch / file);
    CHECK(read_samples(waiting.scratch / file).window().instants == 5);
  }
}

TEST_CASE("an interrupt or the target's exit saves the open window", "[window]") {
  const int signal = GENERATE(SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, 0);
  const Scratch scratch;
  const Target target({target_path("shares")});
  Child sampler(stackshot({"-p", target.pid_text(), "--signals", "-o", scratch / "a.shot"}));
  sampler.expect_error_text("ready");
  sampler.signal(SIGUSR1);
  sampler.expect_error_text("window open");
  wait_for_wakes(sampler, 20);
  signal == 0 ? target.signal(SIGKILL) : sampler.signal(signal);
  const Outcome outcome = sampler.finish();
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.out, has("shares (pid " + target.pid_text()));
  CHECK_FALSE(read_samples(scratch / "a.shot").with("main").empty());
}

TEST_CASE("a duration spreads the instants and a delay comes first", "[window][paced]") {
  const Target target({target_path("shares")});
  const double launched =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  const Sampled sampled = sample(target.pid(), {"-d", "1500ms", "-n", "15", "--delay", "0.5"});
  const Window& window = sampled.window();
  CHECK(window.started >= launched + 0.5);
  CHECK(window.duration == Approx(1.5).margin(0.2));
  CHECK((window.slowed || window.rate == Approx(10)));
  double slots = window.missed;
  for (const SeenSample& one : sampled.samples) slots += one.sample.weight * 10;
  CHECK((window.slowed || slots == Approx(15)));
}

TEST_CASE("a suspended sampler reports what it missed and makes none of it up", "[window]") {
  Waiting waiting({"-r", "50"});
  waiting.open();
  waiting.sampler.signal(SIGTSTP);
  wait_until("the sampler's stop", [&] { return thread_states(waiting.sampler.pid()).starts_with('T'); });
  sample(waiting.target.pid(), {"-d", "0.6", "-n", "6"});
  waiting.sampler.signal(SIGCONT);
  wait_for_wakes(waiting.sampler, 10);
  waiting.close("w.shot");
  const Window window = read_samples(waiting.scratch / "w.shot").window();
  CHECK(window.missed >= 20);
  CHECK(window.instants + window.missed <= window.duration * 50 + 1);
  CHECK_THAT(run_ok(stackshot({"report", waiting.scratch / "w.shot"})), has("missed"));
}

TEST_CASE("on a terminal Enter opens and closes and progress shows", "[window]") {
  const Scratch scratch;
  const Target target({target_path("shares")});
  Child terminal(
      {"sh", "-c", R"(script -qefc 'exec "$SAMPLER" --signals --once -o e.shot -p $TARGET' /dev/null >&2)"},
      {scratch.path(), {"SAMPLER=" + stackshot_path(), "TARGET=" + target.pid_text(), "SHELL=/bin/sh"}});
  terminal.expect_error_text("so does Enter");
  terminal.send_line();
  terminal.expect_error_text("Sampling: ");
  terminal.send_line();
  terminal.expect_error_text("saved e.shot");
  CHECK(terminal.finish().status == 0);
}

}  // namespace stackshot::test
