#include <fmt/format.h>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "harness/paths.hpp"
#include "stackshot/analysis/query/neighbours.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot::test {
namespace {

Synthetic program() {
  Synthetic app;
  app.running(40,
              "main@m.cpp:1 ; mesh::refine(int)@a/util.cpp:8 ; operator new(unsigned long)!libstdc++.so.6 ; "
              "malloc!libc.so.6")
      .running(20, "main@m.cpp:2 ; mesh::refine(int)@a/util.cpp:9")
      .running(30, "main@m.cpp:2 ; grid::refine(int)@b/util.cpp:8 ; malloc!libc.so.6")
      .running(6, "main@m.cpp:3 ; void sum<int>()@t.hpp:4")
      .running(4, "main@m.cpp:3 ; void sum<float>()@t.hpp:4");
  return app;
}

std::string refusal(const Analysed& app, const std::string& text) {
  try {
    find_site(app.profile, text);
  } catch (const Error& error) {
    return std::string(error.what()) + "\n" + error.remedy();
  }
  return "accepted";
}

std::string first_stack(const Analysed& app, const TextStyle& style = {}) {
  return samples_text(app.profile, {0}, 1, {}, style);
}

}  // namespace

TEST_CASE("a site is named by any unambiguous end of its path or function", "[analysis]") {
  const Analysed app(program());
  const auto hits = [&](const std::string& text) {
    return samples_on(app.profile, find_site(app.profile, text), app.profile.matched).size();
  };
  CHECK(hits("a/util.cpp:8") == 40);
  CHECK(hits("/src/b/util.cpp:8") == 30);
  CHECK(hits("util.cpp:9") == 20);
  CHECK(hits("./m.cpp:2") == 50);
  CHECK(hits("mesh::refine") == 60);
  CHECK(hits("t.hpp:4") == 10);
  CHECK(hits("sum") == 10);
  CHECK(hits("sum<int>") == 6);
  CHECK(hits("libc.so.6:malloc") == 70);
}

TEST_CASE("only a Fortran function may be named in capitals", "[analysis]") {
  const Analysed app(Synthetic().running(10, "main@m.cpp:1 ; plate::step@heat.F90:7").build());
  CHECK(refusal(app, "STEP") == "accepted");
  CHECK(refusal(app, "Plate::Step") == "accepted");
  CHECK_THAT(refusal(app, "MAIN"), has("no sample is on"));
}

TEST_CASE("a site that matches nothing or several things gets the candidates", "[analysis]") {
  const Analysed app(program());
  CHECK_THAT(refusal(app, "util.cpp:8"), has("40%  a/util.cpp:8\n  30%  b/util.cpp:8"));
  CHECK_THAT(refusal(app, "refine"), has("60%  a/util.cpp:mesh::refine\n  30%  b/util.cpp:grid::refine"));
  CHECK(refusal(app, "a/util.cpp:mesh::refine") == "accepted");
  CHECK_THAT(refusal(app, "m.cpp:7"), has("50%  m.cpp:2\n  40%  m.cpp:1"));
  CHECK_THAT(refusal(app, "til.cpp:9"), has("a/util.cpp:9"));
  CHECK_THAT(refusal(app, "mallco"), has("70%  malloc"));
  CHECK_THAT(refusal(app, "zebra"), has("m.cpp:2"));
  CHECK_THAT(refusal(app, ""), has("no sample is on"));
}

TEST_CASE("callers gives the sites on both sides with their shares", "[analysis]") {
  const Analysed app(program());
  const auto listed = [&](const std::vector<Row>& rows) {
    std::string text;
    for (const Row& row : rows) text += fmt::format("{} {}, ", app.name(row.site), row.share.hits);
    return text;
  };
  const Neighbours refine = find_neighbours(app.profile, find_site(app.profile, "mesh::refine"));
  CHECK(refine.share.hits == 60);
  CHECK(refine.self.hits == 20);
  CHECK(listed(refine.callers) == "main 40, main 20, ");
  CHECK(listed(refine.callees) == "operator new 40, ");
  CHECK(refine.own_callers.empty());
  const Neighbours malloc = find_neighbours(app.profile, find_site(app.profile, "malloc"));
  CHECK(listed(malloc.callers) == "operator new 40, grid::refine 30, ");
  CHECK(listed(malloc.own_callers) == "mesh::refine 40, grid::refine 30, ");
}

TEST_CASE("a recursive call counts once among callers", "[analysis]") {
  const Analysed app(Synthetic().running(5, "main@m.cpp:1 ; f@f.cpp:2 ; f@f.cpp:2 ; f@f.cpp:2 ; f@f.cpp:3"));
  const Neighbours neighbours = find_neighbours(app.profile, find_site(app.profile, "f"));
  REQUIRE(neighbours.callers.size() == 2);
  for (const Row& row : neighbours.callers) CHECK(row.share.hits == 5);
}

TEST_CASE("a stack folds recursion and library frames unless unfolded", "[analysis]") {
  std::string stack = "main@m.cpp:1";
  for (int depth = 0; depth < 5000; ++depth)
    stack += depth % 3 == 0 ? " ; even@w.cpp:5 ; odd@w.cpp:9" : " ; odd@w.cpp:8 ; odd@w.cpp:9";
  const Analysed app(
      Synthetic()
          .source("w.cpp", 3, "  solve(x);")
          .running(
              1, stack + " ; leaf@w.cpp:3 ; solve!libs.so ; a!libs.so ; b!libs.so ; c!libs.so ; d!libs.so"));
  const std::string text = first_stack(app);
  CHECK(split_lines(text).size() < 15);
  CHECK_THAT(text, has("w.cpp:3 leaf  solve(x);"));
  CHECK_THAT(text, has("... 3 library frames in libs.so"));
  CHECK_THAT(text, has("more frames of recursion through odd, even"));
  CHECK_THAT(text, has("10006  m.cpp:1 main"));
  CHECK(split_lines(first_stack(app, {.unfolded = true})).size() == 1 + 10007);
  CHECK_THAT(samples_text(app.profile, {0}, 1, find_site(app.profile, "b"), {}), has(">    2  libs.so+"));
}

TEST_CASE("annotate reads a file from disk only while it is the recorded one", "[analysis]") {
  const Scratch scratch;
  const std::string text = "\xef\xbb\xbfvoid f() {\r\n\tfar();\r\n\thot();\r\n}\r\nvoid other() {}\r\n";
  const std::string path = scratch.write("my file.cpp", text);
  Recording recording =
      Synthetic().source(path, 3, "\thot();").running(3, "f@" + path + ":3").running(1, "g").build();
  recording.files[0].checksum = checksum(text);
  const Analysed app(recording);
  const auto annotation = [&](const std::string& what) {
    return annotation_text(app.profile, find_source(app.profile, what), {});
  };
  CHECK_THAT(annotation("f"),
             has("1  void f() {\n                  2      far();\n   75%   75%      3      hot();\n"));
  CHECK_THAT(annotation("f"), !has("other"));
  CHECK_THAT(annotation("my file.cpp"), has("other"));

  scratch.write("my file.cpp", "edited();\n" + text);
  CHECK_THAT(annotation("f"), has("3      hot();"));
  CHECK_THAT(annotation("f"), !has("far") && !has("edited"));
}

TEST_CASE("a dump merges equal stacks and gives rank ranges", "[analysis]") {
  Synthetic job;
  for (int rank = 0; rank < 8; ++rank) {
    job.process("sim", 200 + rank, rank)
        .running(1, rank == 5 ? "main@m.cpp:2 ; MPI_Recv!libmpi.so"
                              : fmt::format("main@m.cpp:3 ; MPI_Barrier!libmpi.so^{} ; poll{}!libmpi.so",
                                            rank % 2, rank % 3));
  }
  const std::string text = dump_text(Analysed(job).profile, {});
  CHECK_THAT(text, has("7 threads of sim (ranks 0-4,6-7); running"));
  CHECK_THAT(text, has("thread 205 main of sim (rank 5); running"));
  CHECK_THAT(text, has("differ inside MPI") && has("MPI_Barrier") && !has("poll"));
  CHECK_THAT(dump_text(Analysed(job).profile, {.unfolded = true}),
             has("2 threads of sim (ranks 0,6)") && has("poll2"));
  CHECK(text.find("MPI_Barrier") == text.rfind("MPI_Barrier"));
}

TEST_CASE("no name is cut so far that it reads as another row's", "[analysis]") {
  const auto stack = [](const std::string& type) {
    return "main@m.cpp:1 ; void Assignment<" + type + ">::run_without_any_alias()@AssignEvaluator.h:954";
  };
  Synthetic synthetic;
  synthetic.running(60, stack("Block")).running(40, stack("Matrix"));
  synthetic.source("AssignEvaluator.h", 954, "loop(dst, src);");
  const Analysed app(synthetic);
  for (const std::string& text : {callers_text(app.profile, find_site(app.profile, "m.cpp:1"), {}),
                                  app.report(), app.report({.unfolded = true})}) {
    CHECK_THAT(text, has("Assignment<Block>::run_without_any_alias  loop(dst, src);") &&
                         has("Assignment<Matrix>::run_without_any_alias  loop(dst, src);"));
  }
  CHECK_THAT(callers_text(app.profile, find_site(app.profile, "AssignEvaluator.h:954"), {}),
             has("100 of 100 samples") && has("and the same line in 1 other function"));
}

}  // namespace stackshot::test
