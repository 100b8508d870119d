#include <fmt/format.h>

#include <random>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/profile/statistics.hpp"
#include "stackshot/support/error.hpp"

namespace stackshot::test {
namespace {

Synthetic solver() {
  Synthetic app;
  app.running(40, "main@m.cpp:1 ; solve@s.cpp:5 ; step@s.cpp:9 ; malloc!libc.so.6")
      .running(20, "main@m.cpp:1 ; solve@s.cpp:6")
      .running(10, "main@m.cpp:2 ; malloc!libc.so.6")
      .blocked(30, "main@m.cpp:3 ; write!libc.so.6", "write");
  return app;
}

}  // namespace

TEST_CASE("a recursive site counts once per sample and robs no other site", "[analysis]") {
  const Analysed app(
      Synthetic()
          .running(6, "main@m.cpp:1 ; walk@w.cpp:5 ; walk@w.cpp:5 ; walk@w.cpp:6 ; walk@w.cpp:5")
          .running(4, "main@m.cpp:1 ; walk@w.cpp:6"));
  CHECK(app.row("w.cpp:5").share.hits == 6);
  CHECK(app.row("w.cpp:6").share.value == 1);
  CHECK(app.row("w.cpp:6").self.hits == 4);
  CHECK(app.profile.samples_of(app.row("w.cpp:5").traces) == std::vector<Id>{0, 1, 2, 3, 4, 5});
}

TEST_CASE("without lines a caller is its address and a leaf its function", "[analysis]") {
  const Synthetic stripped = Synthetic().running(3, "main^10 ; work^100").running(2, "main^20 ; work^104");
  const Analysed app(stripped);
  CHECK(app.row("app+0x10").share.hits == 3);
  CHECK(app.row("app+0x20").share.hits == 2);
  CHECK(app.row("work").share.hits == 5);
  CHECK(Analysed(stripped, {.by = RankBy::function}).row("main").share.hits == 5);
  CHECK(Analysed(stripped, {.by = RankBy::address}).row("app+0x104").share.hits == 2);
  CHECK(Analysed(stripped, {.by = RankBy::module}).row("app").share.hits == 5);
}

TEST_CASE("a function's clones and inlined copies are one site", "[analysis]") {
  const Analysed app(Synthetic()
                         .running(2, "f(int)@f.cpp:3")
                         .running(3, "f(int) [clone .isra.0] [clone .cold]@f.cpp:3")
                         .running(4, "main@m.cpp:1 ; ~f(int)@f.cpp:3"));
  CHECK(app.row("f.cpp:3").share.hits == 9);
}

TEST_CASE("files of one name are told apart by their folders", "[analysis]") {
  const Analysed app(Synthetic().running(2, "f@a/x/util.cpp:3").running(3, "g@b/x/util.cpp:3 ; h@b/y.cpp:1"));
  CHECK(app.row("a/x/util.cpp:3").share.hits == 2);
  CHECK(app.row("y.cpp:1").share.hits == 3);
}

TEST_CASE("focus keeps shares relative to all counted samples unless asked", "[analysis]") {
  const Analysed all(solver(), {.focus = {pattern("malloc")}});
  CHECK(all.profile.counted.size() == 100);
  CHECK(all.profile.focus.value == Approx(0.5));
  CHECK(all.row("m.cpp:2").share.value == Approx(0.1));
  CHECK_THAT(all.report(), has("Focus malloc: 50% (40-60) of the wall clock, 50 of 100 samples"));

  const Analysed relative(solver(), {.focus = {pattern("malloc")}, .relative = true});
  CHECK(relative.row("m.cpp:2").share.value == Approx(0.2));
  CHECK(relative.profile.observations == Approx(50));
}

TEST_CASE("repeated focus matches from the outside in at any distance", "[analysis]") {
  const auto matched = [](const char* outer, const char* inner) {
    return Analysed(solver(), {.focus = {pattern(outer), pattern(inner)}}).profile.matched.size();
  };
  CHECK(matched("solve", "malloc") == 40);
  CHECK(matched("malloc", "solve") == 0);
  CHECK(matched("malloc", "malloc") == 0);
  CHECK(matched("^s\\.cpp$", "libc") == 40);
}

TEST_CASE("ignore and state and time leave samples out of the count", "[analysis]") {
  CHECK(Analysed(solver(), {.ignore = {pattern("^solve$")}}).row("m.cpp:3").share.value == Approx(0.75));
  CHECK(Analysed(solver(), {.state = ThreadState::blocked}).profile.counted.size() == 30);
  const Analysed middle(solver(), {.from = 4, .to = 7});
  CHECK(middle.profile.instants == 30);
  CHECK(middle.row("m.cpp:2").share.hits == 10);
}

TEST_CASE("a hidden frame's time goes to its caller and focus still sees it", "[analysis]") {
  const Analysed app(solver(), {.focus = {pattern("malloc")}, .hide = {pattern("libc")}});
  CHECK(app.row("s.cpp:9").self.hits == 40);
  CHECK_THROWS(app.row("malloc"));
}

TEST_CASE("a bad pattern is wrong usage and no pattern chokes on a long name", "[analysis]") {
  CHECK_THROWS_AS(pattern("operator("), UsageError);
  CHECK_THROWS_AS(pattern("(((a{100}){100}){100})"), UsageError);
  const Synthetic app = Synthetic().running(1, std::string(6000, 'a'));
  CHECK(Analysed(app, {.focus = {pattern("(a|aa)*(a*)*z")}}).profile.matched.empty());
  CHECK(Analysed(app, {.focus = {pattern("^(a|b)*$")}}).profile.matched.size() == 1);
}

TEST_CASE("a thread is idle from 95 percent blocked on one stack", "[analysis]") {
  Synthetic app;
  app.running(100, "main@m.cpp:1");
  app.thread("sleepy").blocked(95, "wait@p.cpp:1", "futex").running(5, "work@p.cpp:2");
  app.thread("drowsy").blocked(94, "wait@p.cpp:1", "futex").running(6, "work@p.cpp:2");
  app.thread("relay").blocked(50, "relay@p.cpp:7", "read").blocked(50, "relay@p.cpp:8", "write");
  CHECK(Analysed(app).profile.counted.size() == 300);
  CHECK(Analysed(app).profile.listed.size() == 400);
  CHECK(Analysed(app).profile.observations == Approx(100));
  CHECK(Analysed(app, {.idle = true}).profile.counted.size() == 400);
  CHECK(Analysed(app, {.threads = {"sleepy"}}).profile.counted.size() == 100);
  CHECK(Analysed(app, {.threads = {"100", "relay"}}).profile.counted.size() == 200);
}

TEST_CASE("idle threads are merged with the main thread first and a hang counts all", "[analysis]") {
  Synthetic app;
  app.blocked(20, "main@m.cpp:1 ; pthread_join!libc.so.6", "futex");
  for (int index = 0; index < 3; ++index) app.thread("pool").blocked(20, "pool::wait@pool.cpp:40", "futex");
  const Analysed hang(app);
  CHECK(hang.profile.counted.size() == 80);
  CHECK_THAT(hang.report(), has("Every thread is idle"));

  app.thread("busy").running(20, "work@w.cpp:1");
  CHECK_THAT(Analysed(app).report({.unfolded = true}),
             has("Idle: 1 thread (main) in main (m.cpp:1), futex\n"
                 "      3 threads in pool::wait (pool.cpp:40), futex\n"));
}

TEST_CASE("wrappers are idle though they wait on several stacks", "[analysis]") {
  Synthetic job;
  job.process("run.sh", 10).blocked(50, "a!dash ; wait4!libc.so.6", "wait4").blocked(50, "b!dash", "wait4");
  job.process("mpirun", 11, std::nullopt, 10)
      .running(20, "init!mpirun")
      .blocked(80, "poll!libc.so.6", "poll");
  job.process("sim", 12, std::nullopt, 11).running(100, "main@m.cpp:1");
  CHECK(Analysed(job).report().starts_with("sim (pid 12): "));
  const Analysed app(job, {.thread_time = true});
  CHECK(app.row("m.cpp:1").share.value == 1);
  CHECK_THAT(app.report(), has("sim (pid 12): 100 samples"));
  CHECK_THAT(app.report({.unfolded = true}), has("1 thread of mpirun (pid 11)"));
}

TEST_CASE("each sample weighs the time that it stands for", "[analysis]") {
  Synthetic runs;
  runs.running(100, "slow@a.cpp:1");
  runs.window(90, 100).process("app", 200).running(300, "fast@a.cpp:2");
  const Analysed app(runs);
  CHECK(app.row("slow").share.value == Approx(0.75));
  CHECK(app.row("slow").share.hits == 100);
  CHECK(app.profile.observations == Approx(1 / (0.75 * 0.75 / 100 + 0.25 * 0.25 / 300)));
  CHECK(overview_of(app.profile).window.duration == Approx(10 + 10.0 / 3));
}

TEST_CASE("a site's spread names the ranks at its ends", "[analysis]") {
  Synthetic job;
  for (int rank = 0; rank < 4; ++rank) {
    job.window(10).process("sim", 10 + rank, rank);
    job.running(10 * rank, "main@m.cpp:1").running(50 - 10 * rank, "main@m.cpp:2 ; PMPI_Bcast!libmpi.so");
  }
  const Analysed app(job);
  const Spread spread = spread_over_ranks(app.profile, app.row("m.cpp:1").traces).value();
  CHECK(spread.least == 0);
  CHECK(spread.median == Approx(0.3));
  CHECK(spread.most == Approx(0.6));
  CHECK_THAT(app.report(), has("sim (ranks 0-3): 200 samples over 5.00 s"));
  CHECK_THAT(app.report(), has("ranks: least 40% (rank 3), median 70%, most 100% (rank 0)"));
  CHECK_THAT(app.report(), !has("if gone"));
  CHECK(Analysed(job, {.ranks = {1, 2}}).row("m.cpp:1").share.value == Approx(0.3));
}

TEST_CASE("ranks that left no samples are named", "[analysis]") {
  Synthetic job;
  job.process("sim", 11, 1).running(5, "main");
  CHECK_THAT(Analysed(job).report(), !has("Ranks with"));
  job.process("sim", 12, 2).process("sim", 15, 5).running(5, "main");
  CHECK_THAT(Analysed(job).report(), has("Ranks with no samples here: 0, 2-4."));
}

TEST_CASE("Wilson's interval has its textbook values", "[analysis]") {
  CHECK(wilson_interval(0.64, 100).low == Approx(0.5424).margin(1e-4));
  CHECK(wilson_interval(0.64, 100).high == Approx(0.7273).margin(1e-4));
  CHECK(wilson_interval(0, 20).high == Approx(0.1611).margin(1e-4));
  CHECK(wilson_interval(1, 20).high == Approx(1));
}

TEST_CASE("the interval covers the true share with threads in step and unequal windows", "[analysis]") {
  constexpr int kRuns = 1000;
  const bool two_windows = GENERATE(false, true);
  std::mt19937 random(7);
  int covered = 0;
  for (int run = 0; run < kRuns; ++run) {
    const double truth = 0.05 + 0.9 * run / kRuns;
    Synthetic app;
    const auto sample = [&](int instants) {
      const int hits = std::binomial_distribution(instants, truth)(random);
      for (int thread = 0; thread < 3; ++thread)
        app.thread("t").running(hits, "hot").running(instants - hits, "cold");
    };
    sample(20 + run % 81);
    if (two_windows) {
      app.window(100).process("app", 200);
      sample(100);
    }
    const Share share = Analysed(app, {.focus = {pattern("hot")}}).profile.focus;
    covered += share.low <= truth && truth <= share.high ? 1 : 0;
  }
  CHECK(covered >= kRuns * 93 / 100);
  CHECK(covered <= kRuns * 98 / 100);
}

TEST_CASE("the user's code is what lies outside installed and vendored trees", "[analysis]") {
  const auto is_mine = [](const std::string& frame, const Selection& selection = {}) {
    const Analysed app(Synthetic().running(1, "main@/home/u/external/proj/main.cpp:1 ; " + frame), selection);
    return app.profile.sites[app.row("f").site].mine;
  };
  for (const char* path :
       {"/home/u/external/proj/src/a.cpp", "/usr/src/app/a.cpp", "/opt/sim/a.f90", "/build/a.c", "/nvm/u/a.c",
        "/home/u/lib/include/a.hpp", "/home/u/miniforge3/bin/cmdstan/examples/b.stan"}) {
    INFO(path);
    CHECK(is_mine(fmt::format("f@{}:1", path)));
  }
  for (const char* path :
       {"/usr/include/c++/12/vector", "/usr/lib/gcc/x86_64-linux-gnu/12/include/emmintrin.h",
        "/home/u/miniforge3/envs/x/include/tbb/task.h", "/home/u/external/proj/third_party/zlib/inflate.c",
        "/home/u/external/proj/build/_deps/fmt-src/format.h",
        "/home/u/cmdstan/stan/lib/stan_math/stan/math/rev.hpp", "/home/u/cmdstan/src/cmdstan/command.hpp",
        "/rustc/0123abc/library/core/src/ptr/mod.rs", "/home/u/.cargo/registry/src/x/lib.rs",
        "/home/u/eigen/Eigen/src/Core/Assign.h"}) {
    INFO(path);
    CHECK_FALSE(is_mine(fmt::format("f@{}:1", path)));
  }
  CHECK_FALSE(is_mine("f"));
  CHECK_FALSE(is_mine("f@./malloc/malloc.c:1!libc.so.6"));
  CHECK_FALSE(is_mine("f@/tmp/python-build.1/Python/ceval.c:1!/home/u/.pyenv/versions/3.11/bin/python3"));
  CHECK(is_mine("f@/home/u/lib/a.cpp:1!/home/u/lib/libmine.so"));
  CHECK(is_mine("f@/usr/include/a.h:1", {.mine = {pattern("^/usr/include")}}));
  CHECK_FALSE(is_mine("f@/home/u/a.cpp:1", {.mine = {pattern("^/usr/include")}}));
}

}  // namespace stackshot::test
