// The rule for the rows, and how they are named.

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/analysis/screen/row_rule.hpp"
#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

using RowTexts = std::vector<std::string>;

RowTexts texts_of(const Analysed& app, std::vector<ScreenRow> Screen::*section) {
  RowTexts texts;
  const Screen screen = fold_screen(app.profile);
  for (const ScreenRow& row : screen.*section)
    texts.push_back(fmt::format("{} {}", row.share.hits, row.is_line ? app.place(*row.site) : row.label));
  return texts;
}

RowTexts own_rows(const Analysed& app) { return texts_of(app, &Screen::own); }
RowTexts library_rows(const Analysed& app) { return texts_of(app, &Screen::libraries); }
RowTexts caller_rows(const Analysed& app) { return texts_of(app, &Screen::callers); }

std::vector<Id> places_of(const ChosenRows& rows) {
  std::vector<Id> places;
  for (const auto* section : {&rows.own, &rows.libraries, &rows.callers}) {
    for (const ChosenRow& row : *section) places.push_back(row.place);
    places.push_back(~Id{0});
  }
  return places;
}

}  // namespace

TEST_CASE("the innermost hot line has the row", "[rows]") {
  CHECK(own_rows(Analysed(Synthetic().running(50, "main@m.cpp:1 ; run@m.cpp:5 ; sin!libm.so.6"))) ==
        RowTexts{"50 m.cpp:5"});
  CHECK(own_rows(Analysed(Synthetic().running(50, "main@m.cpp:1"))) == RowTexts{"50 m.cpp:1"});

  Synthetic recursive;
  std::string stack = "main@m.cpp:1";
  for (int depth = 0; depth < 30; ++depth)
    recursive.running(1, (stack += " ; walk@w.cpp:5") + " ; walk@w.cpp:3");
  const Analysed app(recursive);
  CHECK(own_rows(app) == RowTexts{"30 w.cpp:3"});
  CHECK_THAT(app.report(), has("from: m.cpp:1 main > w.cpp:5 walk\n"));
}

TEST_CASE("the first row has all its callers, and of a deep stack the two ends", "[rows]") {
  const auto report = [](int depth) {
    std::string stack = "main@m.cpp:1";
    for (int level = 2; level <= depth; ++level) stack += fmt::format(" ; level{0}@m.cpp:{0}", level);
    return Analysed(Synthetic().running(30, stack)).report();
  };
  for (int level = 2; level < 10; ++level)
    CHECK_THAT(report(10), has(fmt::format("> m.cpp:{0} level{0}", level)));
  CHECK_THAT(report(3000), has("from: m.cpp:1 main > ... > ") && has("m.cpp:2999 level2999\n"));
}

TEST_CASE("a row with several callers gives the share of each", "[rows]") {
  const Analysed app(
      Synthetic().running(60, "main@m.cpp:1 ; spin@s.cpp:1").running(40, "main@m.cpp:2 ; spin@s.cpp:1"));
  CHECK(own_rows(app) == RowTexts{"100 s.cpp:1"});
  CHECK_THAT(app.report(), has("from: m.cpp:1 main 60%, m.cpp:2 main 40%\n"));
}

TEST_CASE("a caller has a row only for time that no row inside it has", "[rows]") {
  const Analysed app(Synthetic()
                         .running(57, "main@m.cpp:1 ; a@a.cpp:1 ; qsort!libc.so.6 ; b@b.cpp:1")
                         .running(2, "main@m.cpp:1 ; a@a.cpp:1")
                         .running(1, "main@m.cpp:1 ; a@a.cpp:2")
                         .running(25, "main@m.cpp:2 ; c@c.cpp:1")
                         .running(15, "main@m.cpp:2"));
  CHECK(own_rows(app) == RowTexts{"57 b.cpp:1", "25 c.cpp:1"});
  CHECK(caller_rows(app) == RowTexts{"40 m.cpp:2"});
  CHECK_THAT(app.report(),
             has("from: m.cpp:1 main > a.cpp:1 a\n") && has("25% is in other rows, and 15% only here"));
  CHECK_THAT(app.report({.unfolded = true}), has("a.cpp:2"));
}

TEST_CASE("lines that are too small for a row give their time to their caller", "[rows]") {
  Synthetic program;
  for (int line = 1; line <= 60; ++line)
    program.running(1, fmt::format("main@m.cpp:1 ; fill@f.cpp:{}", line));
  const Analysed app(program.running(40, "main@m.cpp:2"));
  CHECK(own_rows(app) == RowTexts{"60 m.cpp:1", "40 m.cpp:2"});
  CHECK_THAT(app.report(), has("spent in: fill 60%"));
}

TEST_CASE("code without lines has a row for each function", "[rows]") {
  const std::string loop = "_start ; main ; loop ; ";
  const Analysed app(Synthetic()
                         .running(35, loop + "read_query ; keys^1 ; match")
                         .running(15, loop + "read_query ; keys^2 ; memcpy!libc.so.6")
                         .running(10, loop + "read_query ; keys^3 ; memcmp!libc.so.6")
                         .blocked(40, loop + "poll ; epoll_wait!libc.so.6", "epoll_wait"));
  CHECK(library_rows(app) == RowTexts{"40 poll", "35 match"});
  CHECK(caller_rows(app) == RowTexts{"60 keys"});
  CHECK_THAT(app.report(),
             has("No line information in app: build with -g") && has("from: read_query > keys\n"));
}

TEST_CASE("a library's rows have its lines where it has them", "[rows]") {
  const std::string call = "main@m.cpp:1 ; solve@/usr/include/lib.h:5!liba.so ; ";
  const Analysed app(
      Synthetic()
          .source("/usr/include/lib.h", 20, "sum += a[i];")
          .running(70, call + "dot@/usr/include/lib.h:20!liba.so")
          .running(30, call + "dot@/usr/include/lib.h:21!liba.so ; __memmove_avx_unaligned!libc.so.6"));
  CHECK(library_rows(app) == RowTexts{"70 lib.h:20", "30 lib.h:21"});
  CHECK_THAT(app.report(), has("lib.h:20 dot  sum += a[i];") && has("spent in: memmove 30%"));
}

TEST_CASE("the time of a runtime, of a template and of MPI is that of its caller", "[rows]") {
  const std::string solve = "main@m.cpp:1 ; Solve!liba.so ; ";
  const Analysed app(
      Synthetic()
          .running(40, solve + "Dot!liba.so ; MPI_Allreduce!libmpi.so ; progress!libpal.so")
          .running(30, solve + "Grow!liba.so ; std::vector<int>::resize()!liba.so ; malloc!libc.so.6")
          .running(30, "main@m.cpp:2 ; qsort!libc.so.6 ; msort!libc.so.6"));
  CHECK(library_rows(app) == RowTexts{"40 Dot", "30 Grow"});
  CHECK(own_rows(app) == RowTexts{"70 m.cpp:1", "30 m.cpp:2"});
  CHECK_THAT(app.report(), has("spent in: MPI_Allreduce 40%") && has("std::vector::resize 30% (malloc 30%)"));
}

TEST_CASE("the linker's jump to a library has no row", "[rows]") {
  const Analysed app(Synthetic()
                         .running(50, "main@m.cpp:1 ; exp!libm.so.6")
                         .running(10, "main@m.cpp:1 ; exp@plt@")
                         .running(30, "main@m.cpp:2 ; Solve!liba.so")
                         .running(10, "main@m.cpp:2 ; Solve!liba.so ; log@plt@!liba.so"));
  CHECK(library_rows(app) == RowTexts{"40 Solve"});
  CHECK(own_rows(app) == RowTexts{"60 m.cpp:1", "40 m.cpp:2"});
}

TEST_CASE("a call has one name, through the linker's jump and as a vector routine", "[rows]") {
  const Analysed app(Synthetic()
                         .running(20, "main@m.cpp:1 ; exp!libm.so.6")
                         .running(10, "main@m.cpp:1 ; exp@plt@")
                         .running(20, "main@m.cpp:1 ; _ZGVbN2v_exp_sse4!libmvec.so.1")
                         .running(10, "main@m.cpp:1 ; _ZGVbN2v_exp@plt@")
                         .running(40, "main@m.cpp:2 ; _ZGVdN4vv_pow!libmvec.so.1"));
  CHECK_THAT(app.report(), has("spent in: exp 60%\n") && has("spent in: pow 40%\n"));
}

TEST_CASE("a line that hands the whole job to a library is never the first row", "[rows]") {
  const int in_callback = GENERATE(0, 15, 80);
  const Analysed app(
      Synthetic()
          .running(100 - in_callback, "main@m.cpp:1 ; Optimize!libipopt.so ; Factor!libmumps.so")
          .running(in_callback, "main@m.cpp:1 ; Optimize!libipopt.so ; cost@m.cpp:9"));
  CHECK(caller_rows(app) == (in_callback == 80 ? RowTexts{} : RowTexts{"100 m.cpp:1"}));
  const std::string report = app.report();
  CHECK_THAT(std::string(split_lines(std::string_view(report).substr(report.find("where\n"))).at(1)),
             has(in_callback == 80 ? "m.cpp:9 cost" : "Factor (libmumps.so)"));
}

TEST_CASE("a lambda on its caller's line adds no row", "[rows]") {
  const std::string search = "main@m.cpp:1 ; find@m.cpp:5 ; std::find_if()";
  const int in_lambda = GENERATE(40, 69);
  const Analysed app(Synthetic()
                         .running(70 - in_lambda, search)
                         .running(in_lambda, search + " ; find::{lambda#1}@m.cpp:5")
                         .running(30, "main@m.cpp:2"));
  CHECK(own_rows(app) == RowTexts{"70 m.cpp:5", "30 m.cpp:2"});
}

TEST_CASE("code with no name is told of by its nearest named caller", "[rows]") {
  CHECK_THAT(Analysed(Synthetic().running(
                          50, "main@m.f90:1 ; p@m.f90:3 ; !libgfortran.so.5^100 ; snprintf!libc.so.6"))
                 .report(),
             has("spent in: snprintf 100%") && !has("m.f90:1 "));
  const Analysed library(Synthetic()
                             .running(70, "main ; lzma_code!liblzma.so ; !liblzma.so^100")
                             .running(30, "main ; lzma_code!liblzma.so ; !liblzma.so^200"));
  CHECK(library_rows(library) == RowTexts{"100 lzma_code"});
  CHECK_THAT(library.report(), has("spent in: liblzma.so+0x100 70%, liblzma.so+0x200 30%"));
  const Analysed pool(Synthetic().running(30, "start_thread!libc.so.6 ; !libpool.so^100 ; !libpool.so^200"));
  CHECK(library_rows(pool) == RowTexts{"30 libpool.so+0x200 under start_thread"});
}

TEST_CASE("no row's name is cut, however narrow the screen", "[rows]") {
  const std::string scope = "a_namespace_with_a_long_name::and_a_class_with_a_longer_name_than_that::";
  const std::string stem = "multiply_" + std::string(90, 'x');
  const Analysed app(Synthetic()
                         .source("a_file_with_a_very_long_name.cpp", 1234, "work();")
                         .running(20, "main ; a_long_function_name@a_file_with_a_very_long_name.cpp:1234")
                         .running(20, "main ; first_" + scope + "solve!liba.so")
                         .running(20, "main ; second_" + scope + "solve!liba.so")
                         .running(20, "main ; " + stem + "_rows!liba.so")
                         .running(20, "main ; " + stem + "_columns!liba.so"));
  std::string report = app.report({.width = GENERATE(40U, 80U, 120U), .top = 10});
  report.erase(0, report.find("where\n"));
  std::erase_if(report, [](char letter) { return letter == ' ' || letter == '\n'; });
  for (const std::string& name :
       {std::string("a_file_with_a_very_long_name.cpp:1234a_long_function_namework();"),
        "first_" + scope + "solve", "second_" + scope + "solve", stem + "_rows", stem + "_columns"})
    CHECK_THAT(report, has(name));
}

TEST_CASE("the rows depend on neither the order of the stacks nor how they are grouped", "[rows]") {
  std::mt19937 random(5);
  for (int run = 0; run < 200; ++run) {
    std::vector<PlaceClass> classes(25);
    for (PlaceClass& kind : classes) kind = PlaceClass(random() % 3);
    std::vector<CountedStack> stacks(1 + random() % 60);
    std::vector<CountedStack> single;
    for (CountedStack& stack : stacks) {
      for (Id place = 0; place < classes.size(); ++place) {
        if (random() % classes.size() < place / 3) stack.places.push_back(place);
      }
      stack.hidden = std::min<std::size_t>(random() % 2, stack.places.size());
      stack.hits = 1 + random() % 4;
      stack.weight = 0.1 * double(stack.hits);
      single.insert(single.end(), stack.hits, {stack.places, stack.hidden, 1, 0.1});
    }
    std::ranges::shuffle(single, random);
    const ChosenRows rows = choose_rows(stacks, classes, kLeastRow);
    REQUIRE(places_of(rows) == places_of(choose_rows(single, classes, kLeastRow)));
    for (const auto* section : {&rows.own, &rows.libraries}) {
      std::vector<int> owners(stacks.size());
      for (const ChosenRow& row : *section) {
        for (const Id stack : row.stacks) REQUIRE(++owners[stack] == 1);
      }
    }
  }
}

}  // namespace stackshot::test
