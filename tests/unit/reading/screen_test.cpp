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

Lines own_rows(const Analysed& app) {
  Lines rows;
  for (const ScreenRow& row : fold_screen(app.profile).own) {
    Lines places;
    for (const Id site : row.sites) places.push_back(app.place(site));
    rows.push_back(fmt::format("{} {}", row.share.hits, joined(places, " > ")));
  }
  return rows;
}

Lines library_rows(const Analysed& app) {
  Lines rows;
  for (const ScreenRow& row : fold_screen(app.profile).libraries) {
    Lines names;
    for (const Id site : row.sites) names.push_back(app.name(site));
    rows.push_back(fmt::format("{} {}", row.share.hits, joined(names, " > ")));
  }
  return rows;
}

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

TEST_CASE("the first screen folds the trunk and says where each line spends its time", "[analysis]") {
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
        R"(app (pid 100): 100 samples over 10.0 s, 1 thread, all stacks whole; paused 0.00 ms in all
On every stack: main > newton (solver.cpp:210)

Your code
 share    95%   if gone  site
   58%   48-67     2.4x  mesh.cpp:88 refine  cells.push_back(split(cell));
                           spent in: operator new 31, std::vector::_M_realloc_insert 27
   21%   14-30     1.3x  log.cpp:17 note     out << step;
                           spent in: write 21; blocked 21 (write)
Libraries
   21%   14-30     1.3x  Factor > mumps > dgemm_ (libblas.so.3)

Idle: 1 thread (pool) in pool::wait (pool.cpp:40), futex
Read one: stackshot samples --site mesh.cpp:88 app.shot
)");
}

TEST_CASE("the innermost hot line keeps its row at 100 percent", "[analysis]") {
  CHECK(own_rows(Analysed(Synthetic().running(50, "main@m.cpp:1 ; run@m.cpp:5 ; sin!libm.so.6"))) ==
        Lines{"50 m.cpp:5"});
  CHECK(own_rows(Analysed(Synthetic().running(50, "main@m.cpp:1"))) == Lines{"50 m.cpp:1"});

  Synthetic recursive;
  std::string stack = "main@m.cpp:1";
  for (int depth = 0; depth < 30; ++depth)
    recursive.running(1, (stack += " ; walk@w.cpp:5") + " ; walk@w.cpp:3");
  const Analysed app(recursive);
  CHECK(own_rows(app) == Lines{"30 w.cpp:3"});
  CHECK_THAT(app.report(), has("On every stack: main > walk (w.cpp:5)\n"));
}

TEST_CASE("two calls of one function keep their rows", "[analysis]") {
  const Analysed app(
      Synthetic().running(60, "main@m.cpp:1 ; spin@s.cpp:1").running(40, "main@m.cpp:2 ; spin@s.cpp:1"));
  CHECK(own_rows(app) == Lines{"100 s.cpp:1", "60 m.cpp:1", "40 m.cpp:2"});
}

TEST_CASE("sites on nearly the same samples are one row with the innermost one's number", "[analysis]") {
  const Analysed app(Synthetic()
                         .running(57, "main@m.cpp:1 ; a@a.cpp:1 ; qsort!libc.so.6 ; b@b.cpp:1")
                         .running(2, "main@m.cpp:1 ; a@a.cpp:1")
                         .running(1, "main@m.cpp:1 ; a@a.cpp:2")
                         .running(20, "main@m.cpp:2 ; c@c.cpp:1")
                         .running(20, "main@m.cpp:2"));
  CHECK(own_rows(app) == Lines{"57 m.cpp:1 > a.cpp:1 > b.cpp:1", "40 m.cpp:2", "20 c.cpp:1"});
  CHECK_THAT(app.report(), has("from: m.cpp:1 main > a.cpp:1 a\n"));
  CHECK_THAT(app.report({.unfolded = true}), has("a.cpp:2"));
}

TEST_CASE("a stray sample of a callee does not give its caller a row of its own", "[analysis]") {
  const Analysed app(Synthetic()
                         .running(50, "main@m.cpp:1 ; a@a.cpp:1 ; b@b.cpp:1")
                         .running(1, "main@m.cpp:3 ; b@b.cpp:1")
                         .running(49, "main@m.cpp:2"));
  CHECK(own_rows(app) == Lines{"51 m.cpp:1 > a.cpp:1 > b.cpp:1", "49 m.cpp:2"});
}

TEST_CASE("a stripped server's screen shows where its work branches", "[analysis]") {
  const std::string loop = "_start ; main ; loop ; ";
  const Analysed app(Synthetic()
                         .running(35, loop + "read_query ; keys^1 ; match")
                         .running(25, loop + "read_query ; keys^2 ; next")
                         .blocked(40, loop + "poll ; epoll_wait!libc.so.6", "epoll_wait"));
  CHECK(library_rows(app) == Lines{"60 read_query > keys", "40 poll > epoll_wait", "35 match", "25 next"});
  CHECK_THAT(app.report(), has("On every stack: main > loop\n"));
  CHECK_THAT(app.report(), has("No line information in app: build with -g"));
  CHECK(library_rows(Analysed(Synthetic().running(30, loop + "spin"))) == Lines{"30 spin"});
}

TEST_CASE("a library row starts at the outermost function on its samples", "[analysis]") {
  const Analysed app(
      Synthetic()
          .running(50, "main@m.cpp:1 ; Factor!liba.so ; driver!libb.so ; lu!libb.so ; dgemm!libblas.so")
          .running(50, "main@m.cpp:1 ; Solve!liba.so ; driver!libb.so ; back!libb.so"));
  CHECK_THAT(app.report(),
             has("Factor > ... > lu > dgemm (libblas.so)") && has("Solve > ... > back (libb.so)"));
}

TEST_CASE("library rows end where a runtime or MPI is entered and repeat no own row", "[analysis]") {
  const Analysed app(
      Synthetic()
          .running(
              40, "main@m.cpp:1 ; Solve!liba.so ; Dot!liba.so ; MPI_Allreduce!libmpi.so ; progress!libpal.so")
          .running(30,
                   "main@m.cpp:1 ; Solve!liba.so ; Grow!liba.so ; malloc!libc.so.6 ; _int_malloc!libc.so.6")
          .running(20, "main@m.cpp:2 ; qsort!libc.so.6 ; msort!libc.so.6")
          .running(10, "main@m.cpp:2 ; qsort!libc.so.6 ; msort!libc.so.6 ; less@m.cpp:9"));
  CHECK(library_rows(app) == Lines{"40 Dot > MPI_Allreduce", "30 Grow > malloc"});
}

TEST_CASE("a lambda on its caller's line adds no row", "[analysis]") {
  const std::string search = "main@m.cpp:1 ; find@m.cpp:5 ; std::find_if()";
  const int in_lambda = GENERATE(40, 69);
  const Analysed app(Synthetic()
                         .running(70 - in_lambda, search)
                         .running(in_lambda, search + " ; find::{lambda#1}@m.cpp:5")
                         .running(30, "main@m.cpp:2"));
  CHECK(own_rows(app) == Lines{"70 m.cpp:1 > m.cpp:5", "30 m.cpp:2"});
}

TEST_CASE("a cost that is spread thinly gets one line", "[analysis]") {
  Synthetic thin;
  for (int line = 1; line <= 30; ++line) {
    thin.running(1, fmt::format("main@m.cpp:{} ; {}!libc.so.6", line, line % 3 == 0 ? "free" : "malloc"));
  }
  thin.running(70, "main@m.cpp:99");
  CHECK_THAT(Analysed(thin).report(),
             has("30%   22-40     1.4x  allocation, over 30 sites: malloc 20, free 10"));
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
  CHECK(screen.reverse_pass.hits == 60);
  CHECK(screen.libraries.empty());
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
  const std::string report = Analysed(recording).report();
  for (const char* part :
       {"4 stacks cut, 2 inferred; paused 4.9 ms in all", "The evidence is thin: only 11 instants",
        "4 instants missed, 1 instant late, the rate was lowered", "2 pauses may have cut",
        "3 stacks cut: no unwind table in libjit.so", "2 stacks inferred: a frame's size in app",
        "Source newer than the program, so its lines may not match: m.cpp", "A note."}) {
    CHECK_THAT(report, has(part));
  }
}

TEST_CASE("the header names --idle where threads that came and went only waited", "[analysis]") {
  Synthetic server;
  server.blocked(100, "main@m.cpp:1", "accept").thread("pool").blocked(100, "rest@m.cpp:2", "futex");
  server.thread("request").running(5, "render@m.cpp:3");
  CHECK_THAT(Analysed(server, {.thread_time = true}).report(), !has("came and went"));
  for (int request = 0; request < 30; ++request) server.thread("request").blocked(2, "query@m.cpp:4", "read");
  CHECK_THAT(Analysed(server, {.thread_time = true}).report(),
             has("30 threads came and went and are left out as idle"));
  CHECK_THAT(Analysed(server).report(), !has("came and went") && has("m.cpp:4"));
  CHECK_THAT(Analysed(server, {.idle = true}).report(), !has("came and went"));
}

TEST_CASE("a focus that matches nothing says what patterns match", "[analysis]") {
  const Synthetic app = std::move(Synthetic().running(30, "main@m.cpp:1"));
  CHECK_THAT(Analysed(app, {.focus = {pattern("m.cpp:1")}}).report(), has("callers FILE:LINE"));
  CHECK_THAT(Analysed(app, {.focus = {pattern("m.cpp")}}).report(), !has("callers FILE:LINE"));
}

TEST_CASE("a narrow screen keeps line numbers and whole library names", "[analysis]") {
  const Analysed app(
      Synthetic()
          .source("a_file_with_a_very_long_name.cpp", 1234, "work();")
          .running(50, "main ; a_long_function_name@a_file_with_a_very_long_name.cpp:1234")
          .running(
              50,
              "main ; factorize_the_matrix!libsolver-5.5.0.so.1 ; multiply_two_blocks!libsolver-5.5.0.so.1"));
  const std::string report = app.report({.width = 80});
  CHECK_THAT(report, has("...:1234  work();") && has("factorize_the_matrix > multiply_two_blocks\n"));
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
    for (const ScreenRow& row : screen.own)
      REQUIRE(row.share.hits == app.row(app.place(row.sites.back())).share.hits);
    for (const ScreenRow& row : screen.libraries) {
      REQUIRE(row.share.hits == by_function.row(app.name(row.sites.back())).share.hits);
    }
    for (const auto* rows : {&screen.own, &screen.libraries}) {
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
