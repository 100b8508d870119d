#include "stackshot/analysis/screen/screen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot::test {
namespace {

using Lines = std::vector<std::string>;

Synthetic random_program(std::mt19937& random) {
  Synthetic app;
  const auto frame = [&] {
    const auto number = random() % 30;
    const std::string name = fmt::format("ns::{}f{}", std::string(number % 4 == 0 ? 200 : 1, 'x'), number);
    if (number < 8) return fmt::format("{}!lib\xe6\xbc\xa2{}.so", name, number % 3);
    if (number < 10) return fmt::format("!libbare.so^{}00", number);
    app.source("a.cpp", static_cast<std::uint32_t>(number),
               "\tcall(\x1b[31m" + std::string(number * 9, 'y') + ")");
    return fmt::format("{}@a.cpp:{}", name, number);
  };
  const bool has_ranks = random() % 2 == 0;
  for (int process = static_cast<int>(random() % 4); process >= 0; --process) {
    app.process("sim", 200 + process, has_ranks ? std::optional(process) : std::nullopt);
    for (auto stacks = random() % 40; stacks > 0; --stacks) {
      Lines frames;
      for (auto depth = random() % 12; depth > 0; --depth) frames.push_back(frame());
      const int count = 1 + static_cast<int>(random() % 5);
      if (random() % 4 == 0) {
        app.blocked(count, joined(frames, " ; "), "read");
      } else {
        app.ending(count, joined(frames, " ; "), StackEnd(random() % 3),
                   fmt::format("reason {}", random() % 9));
      }
    }
    for (auto idle = random() % 5; idle > 0; --idle) app.thread("idle").blocked(9, frame(), "futex");
  }
  return app;
}

}  // namespace

TEST_CASE("the first screen says what to change and where each line spends its time", "[analysis]") {
  const std::string trunk =
      "_start ; __libc_start_main!libc.so.6 ; main@solver.cpp:9 ; newton@solver.cpp:210 ; ";
  Synthetic app;
  app.source("mesh.cpp", 88, "    cells.push_back(split(cell));").source("log.cpp", 17, "out << step;");
  app.running(31,
              trunk + "refine@mesh.cpp:88 ; operator new(unsigned long)!libstdc++.so.6 ; malloc!libc.so.6")
      .running(27, trunk + "refine@mesh.cpp:88 ; void std::vector<Cell>::_M_realloc_insert<Cell>(Cell&&)")
      .blocked(21, trunk + "note@log.cpp:17 ; write!libc.so.6", "write")
      .running(12, trunk + "Factor!libipopt.so ; mumps!libmumps.so ; dgemm_!libblas.so.3^10")
      .running(9, trunk + "Factor!libipopt.so ; mumps!libmumps.so ; dgemm_!libblas.so.3^20");
  app.thread("pool").blocked(100, "pool::wait@pool.cpp:40 ; pthread_cond_wait!libc.so.6", "futex");
  CHECK(Analysed(app).report() ==
        R"(app (pid 100): 100 samples over 10.0 s, 1 thread

58% of the time is in mesh.cpp:88 (refine), called from solver.cpp:210 (newton), mostly in operator new. Without it the
  run would be 1.9x to 3.0x as fast.

Your code
 share  likely  if gone  where
   58%   48-67     2.4x  mesh.cpp:88 refine  cells.push_back(split(cell));
                           from: solver.cpp:9 main > solver.cpp:210 newton
                           spent in: operator new 31%, std::vector::_M_realloc_insert 27%
   21%   14-30     1.3x  log.cpp:17 note     out << step;
                           spent in: write 21%; blocked 21% (write)
Libraries
   21%   14-30     1.3x  dgemm_ (libblas.so.3)
                           from: solver.cpp:210 newton > Factor > mumps

Read one: stackshot samples --site mesh.cpp:88 app.shot
)");
}

TEST_CASE("a cost that is spread thinly gets one line", "[analysis]") {
  Synthetic thin;
  for (int line = 1; line <= 30; ++line) {
    thin.running(1, fmt::format("main@m.cpp:{} ; {}!libc.so.6", line, line % 3 == 0 ? "free" : "malloc"));
  }
  thin.running(70, "main@m.cpp:99");
  CHECK_THAT(Analysed(thin).report(),
             has("30%   22-40     1.4x  allocation, over 30 sites: malloc 20%, free 10%"));
  CHECK_THAT(Analysed(thin).report(),
             has("30% of the time is in allocation, spread over 30 sites, mostly in malloc."));
  thin.running(100, "main@m.cpp:50 ; malloc!libc.so.6");
  CHECK(fold_screen(Analysed(thin).profile).kinds.empty());
}

TEST_CASE("Stan's reverse pass is grouped by operator", "[analysis]") {
  const std::string grad = "main ; stan::math::grad(stan::math::vari*) ; ";
  const Analysed app(
      Synthetic()
          .running(40,
                   "main ; stan::math::gradient<F>(F) ; model@m.stan:9 ; "
                   "stan::math::add<A>(A)::{lambda()#1}::operator()()")
          .running(20,
                   "main ; stan::math::gradient<F>(F) ; "
                   "stan::math::multiply<A, B>(A const&, B const&)::{lambda()#1}::operator()() ; "
                   "Eigen::gemv()")
          .running(10, grad + "stan::math::internal::reverse_pass_callback_vari<stan::math::multiply<C>(C)::{"
                              "lambda()#2}>::chain()")
          .running(5, grad + "stan::math::internal::multiply_vd_vari::chain()")
          .running(25, grad + "stan::math::internal::callback_vari<double, stan::math::operator+(var, "
                              "var)::{lambda(auto:1 const&)#1}>::chain()"));
  const Screen screen = fold_screen(app.profile);
  REQUIRE(screen.operators.size() == 2);
  CHECK(screen.operators[0].label == "multiply");
  CHECK(screen.operators[0].share.hits == 35);
  CHECK(screen.operators[1].label == "add");
  CHECK(screen.reverse_pass.share.hits == 60);
  CHECK(screen.libraries.empty());
  CHECK_THAT(app.report(), has("35% of the time is in the reverse pass of multiply."));
}

TEST_CASE("the header reports all that bears on trust", "[analysis]") {
  Recording recording = Synthetic()
                            .running(5, "main@m.cpp:1")
                            .ending(3, "jit!libjit.so", StackEnd::cut, "no unwind table in libjit.so")
                            .ending(1, "", StackEnd::cut, "the thread could not be read")
                            .ending(2, "main@m.cpp:2", StackEnd::inferred, "a frame's size in app")
                            .build();
  recording.windows[0].missed = 4;
  recording.windows[0].late = 1;
  recording.windows[0].slowed = true;
  recording.windows[0].short_transfers = 2;
  recording.windows[0].paused = 0.0049;
  recording.files[0].newer_than_program = true;
  recording.notes = {"A note."};
  const std::string report = Analysed(recording).report({.unfolded = true});
  for (const char* part :
       {"4 stacks cut, 2 inferred; paused 4.9 ms in all", "The evidence is thin: only 11 looks",
        "4 instants missed, 1 instant late, the rate was lowered", "2 pauses may have cut",
        "3 stacks cut: no unwind table in libjit.so", "2 stacks inferred: a frame's size in app",
        "Source newer than the program, so its lines may not match: m.cpp", "A note."}) {
    CHECK_THAT(report, has(part));
  }
  CHECK_THAT(Analysed(recording).report(),
             has("3 stacks cut") && has("4 instants missed") && !has("inferred"));
}

TEST_CASE("what changes no belief waits for --all", "[analysis]") {
  Recording recording = Synthetic()
                            .running(98, "main@m.cpp:1")
                            .ending(2, "jit!libjit.so", StackEnd::cut, "no unwind table")
                            .thread("pool")
                            .blocked(100, "rest@m.cpp:2", "futex")
                            .build();
  recording.windows[0].missed = recording.windows[0].late = 2;
  recording.windows[0].paused = 0.01;
  recording.threads[0].usage = Usage{6, 0, 4, 0};
  const std::string quiet = Analysed(recording).report();
  const std::string all = Analysed(recording).report({.unfolded = true});
  CHECK(
      quiet.starts_with("app (pid 100): 100 samples over 10.0 s, 1 thread\n\n98% of the time is in m.cpp:1"));
  for (const char* detail : {"instant", "paused", "no unwind table", "Idle", "busy"}) {
    CHECK_THAT(quiet, !has(detail));
    CHECK_THAT(all, has(detail));
  }
  recording.windows[0].paused = 3;
  recording.windows[0].stops = 100;
  CHECK_THAT(Analysed(recording).report(), has("paused the running threads for 30% of the time"));
}

TEST_CASE("the header names --idle where threads that came and went only waited", "[analysis]") {
  Synthetic server;
  server.blocked(100, "main@m.cpp:1", "accept").thread("pool").blocked(100, "rest@m.cpp:2", "futex");
  server.thread("request").running(5, "render@m.cpp:3");
  CHECK_THAT(Analysed(server, {.thread_time = true}).report(), !has("came and went"));
  for (int request = 0; request < 30; ++request) server.thread("request").blocked(2, "query@m.cpp:4", "read");
  CHECK_THAT(Analysed(server, {.thread_time = true}).report(),
             has("30 threads came and went and are left out as idle"));
  CHECK_THAT(Analysed(server).report({.unfolded = true}), !has("came and went") && has("m.cpp:4"));
  CHECK_THAT(Analysed(server, {.idle = true}).report(), !has("came and went"));
}

TEST_CASE("a focus that matches nothing says what patterns match", "[analysis]") {
  const Synthetic app = std::move(Synthetic().running(30, "main@m.cpp:1"));
  CHECK_THAT(Analysed(app, {.focus = {pattern("m.cpp:1")}}).report(), has("callers FILE:LINE"));
  CHECK_THAT(Analysed(app, {.focus = {pattern("m.cpp")}}).report(), !has("callers FILE:LINE"));
}

TEST_CASE("a report of nothing says why", "[analysis]") {
  CHECK_THAT(Analysed(Recording()).report(), has("No samples: the window closed"));
  CHECK_THAT(Analysed(Recording{.windows = {{.missed = 5}}}).report(), has("every instant was missed"));
  CHECK_THAT(Analysed(Synthetic().running(3, "main"), {.threads = {"nobody"}}).report(),
             has("the options leave out all 3"));
  CHECK_THAT(Analysed(Synthetic().running(3, "main"), {.focus = {pattern("zzz")}}).report(),
             has("0 of 3 samples"));
  CHECK_THAT(Analysed(Synthetic().ending(3, "", StackEnd::cut, "unread")).report(),
             has("No site stands out"));
}

TEST_CASE("any screen fits and is in order and has the plain list's numbers", "[analysis]") {
  std::mt19937 random(11);
  for (int run = 0; run < 150; ++run) {
    const Analysed app(random_program(random), {.by = run % 5 == 0 ? RankBy(run / 5 % 4) : RankBy::site});
    const TextStyle style{.width = std::array<std::size_t, 3>{40, 80, 120}[random() % 3]};
    const std::string report = report_text(app.profile, style, "");
    INFO(report);
    CHECK(split_lines(report).size() <= 45);
    for (const std::string_view line : split_lines(report)) {
      REQUIRE(columns(line) <= style.width);
      REQUIRE(printable(line) == line);
    }
    if (app.profile.selection.by != RankBy::site) continue;
    const Screen screen = fold_screen(app.profile);
    const Analysed by_function(app.recording, {.by = RankBy::function});
    for (const auto* rows : {&screen.own, &screen.libraries, &screen.callers}) {
      for (const ScreenRow& row : *rows) {
        const Row plain = row.is_line ? app.row(app.place(*row.site)) : by_function.row(app.name(*row.site));
        REQUIRE(row.share.hits == plain.share.hits);
      }
      CHECK(
          std::ranges::is_sorted(*rows, std::greater(), [](const ScreenRow& row) { return row.share.hits; }));
    }
  }
}

TEST_CASE("a paragraph never parts a number from its unit") {
  for (std::size_t width = kLeastWidth; width < 78; ++width) {
    TextLines page({.width = width});
    page.paragraph("solver: 116 samples at 58 instants over 4.63 s, 2 threads; paused 0.11 s in all");
    CHECK(page.height() > 1);
    for (const char* amount : {"116 samples", "58 instants", "4.63 s", "2 threads", "0.11 s"}) {
      CHECK(page.text().find(amount) != std::string::npos);
    }
  }
}

}  // namespace stackshot::test
