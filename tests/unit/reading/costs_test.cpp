// The sentences that name the line to change.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/views/formats/json.hpp"
#include "stackshot/views/html/html.hpp"

namespace stackshot::test {
namespace {

using Sentences = std::vector<std::string>;

Sentences sentences_of(const Analysed& app) {
  Sentences texts;
  for (const Finding& finding : fold_screen(app.profile).findings) texts.push_back(finding.text);
  return texts;
}

/// All of each stack is proven new, but for so many outermost frames.
Recording with_new_calls(const Synthetic& program, std::uint32_t old_frames) {
  Recording recording = program.build();
  for (Sample& sample : recording.samples)
    sample.new_frames = static_cast<std::uint32_t>(recording.stacks[sample.stack].frames.size()) - old_frames;
  return recording;
}

Synthetic heat() {
  return Synthetic()
      .running(87, "main@m.c:3 ; steps@m.c:38 ; table@m.c:11 ; exp!libm.so.6")
      .running(13, "main@m.c:3 ; steps@m.c:39 ; step@m.c:22");
}

}  // namespace

TEST_CASE("a cost names its line, its call, and a repeat only where that is proven", "[costs]") {
  const std::string start = "87% of the time is in m.c:11 (table), mostly in exp. m.c:38 (steps) ";
  const std::string end = ". Without it the run would be 4.8x to 13x as fast.";
  CHECK(sentences_of(Analysed(heat())) == Sentences{start + "leads to it" + end});
  CHECK(sentences_of(Analysed(with_new_calls(heat(), 1))) ==
        Sentences{start + "calls it again and again" + end});
  CHECK_THAT(sentences_of(Analysed(with_new_calls(heat(), 2))).at(0), has("exp. It runs again and again."));
}

TEST_CASE("a function that comes back to the line that called it is not its caller", "[costs]") {
  const std::string bind = "main ; top@m.c:6 ; bind!liba.so";
  const Analysed app(with_new_calls(Synthetic().running(70, bind + " ; top@m.c:6").running(30, bind), 2));
  CHECK_THAT(sentences_of(app).at(0), has("is in m.c:6 (top)") && !has("calls it"));
  CHECK_THAT(app.report(), !has("from: main"));
}

TEST_CASE("a wrapper is not said to be mostly in a function of its own name", "[costs]") {
  const Analysed app(Synthetic()
                         .running(86, "main@m.c:3 ; now@m.c:44 ; clock_gettime ; clock_gettime![vdso]")
                         .running(14, "main@m.c:4"));
  CHECK_THAT(sentences_of(app).at(0), has("mostly in clock_gettime") && !has("Inside"));
}

TEST_CASE("the screen, --all, the JSON and the index have the same findings", "[costs]") {
  const Analysed app(with_new_calls(heat(), 1));
  const std::string text = sentences_of(app).at(0);
  CHECK_THAT(app.report({.width = 300}), has(text));
  CHECK_THAT(app.report({.width = 300, .unfolded = true}), has(text));
  IndexEntry entry{.name = "heat"};
  summarize(app.profile, entry);
  CHECK_THAT(index_html({entry}), has(text));

  const auto findings = nlohmann::json::parse(report_json(app.profile))["findings"];
  REQUIRE(findings.size() == 1);
  CHECK(findings[0]["kind"] == "cost");
  CHECK(findings[0]["text"] == text);
  CHECK(findings[0]["share"] == 0.87);
  CHECK(findings[0]["site"]["line"] == 11);
  CHECK(findings[0]["repeated_at"]["line"] == 38);
  CHECK_THAT(report_json(Analysed(heat()).profile), has(R"("repeated_at":null)"));
  CHECK_THAT(report_json(Analysed(heat(), {.by = RankBy::module}).profile), has(R"("findings":[])"));
}

TEST_CASE("a cost goes on into the library where it lies", "[costs]") {
  const std::string call = "main@m.c:1 ; path!libgraph.so ; search@/usr/include/graph.h:54!libgraph.so";
  CHECK_THAT(
      sentences_of(Analysed(Synthetic().running(70, call).running(30, "main@m.c:2"))).at(0),
      has("70% of the time is in m.c:1 (main), mostly in path. Inside it, search (graph.h:54) takes 70%."));
  CHECK(sentences_of(Analysed(Synthetic().running(70, call))) ==
        Sentences{"100% of the time is in search (graph.h:54), under path at m.c:1 (main)."});
  CHECK_THAT(sentences_of(Analysed(with_new_calls(Synthetic().running(70, call), 0))).at(0),
             has("is in m.c:1 (main)") && has("search (graph.h:54) takes 100%") && has("again and again"));
}

TEST_CASE("a cost goes on into a template unless it is known to repeat", "[costs]") {
  const std::string call = "main@m.cpp:1 ; Eigen::SparseQR<double>::compute() ; Eigen::SparseQR<double>::";
  const Synthetic program =
      Synthetic().running(1, call + "analyzePattern()").running(99, call + "factorize()");
  CHECK_THAT(sentences_of(Analysed(program)).at(0), has("Inside it, Eigen::SparseQR::factorize takes 99%."));
  CHECK_THAT(sentences_of(Analysed(with_new_calls(program, 0))).at(0), !has("Inside it"));
}

TEST_CASE("a cost names the library's line that repeats inside one call of the user's", "[costs]") {
  const std::string loop = "main@m.c:1 ; diff@/usr/include/d.h:3!libd.so ; ";
  const Synthetic program =
      Synthetic()
          .running(50, loop + "best@/usr/include/d.h:9!libd.so ; ratio@/usr/include/d.h:20!libd.so")
          .running(20, loop + "best@/usr/include/d.h:10!libd.so")
          .running(30, "main@m.c:2");
  CHECK_THAT(sentences_of(Analysed(program)).at(0),
             has("ratio (d.h:20) takes 50%. best (d.h:9) leads to that. Without the 70% the run"));
  CHECK_THAT(sentences_of(Analysed(with_new_calls(program, 2))).at(0),
             has("best (d.h:9) calls that again and again."));
}

TEST_CASE("a cost that is spread over many lines is that of the call that leads to them", "[costs]") {
  Synthetic program;
  for (int line = 1; line <= 8; ++line)
    program.running(line == 5 ? 10 : 8, fmt::format("main@m.c:1 ; load@m.c:9 ; parse@p.c:{}", line));
  const Sentences texts = sentences_of(Analysed(program.running(14, "main@m.c:2").running(20, "main@m.c:3")));
  REQUIRE(texts.size() == 1);
  CHECK_THAT(texts[0], has("66% of the time is in m.c:9 (load), mostly in parse. m.c:1 (main) leads to it. "
                           "Inside m.c:9, p.c:5 (parse) takes 10%."));
}

TEST_CASE("there are one to three findings, the largest first, and none inside another", "[costs]") {
  const auto lines = [](std::initializer_list<int> counts) {
    Synthetic program;
    for (int line = 0; const int count : counts)
      program.running(count, fmt::format("main@m.c:9 ; f@f.c:{}", ++line));
    const Analysed app(program);
    std::vector<std::string> places;
    for (const Finding& finding : fold_screen(app.profile).findings)
      places.push_back(app.place(*finding.site));
    return joined(places, " ");
  };
  CHECK(lines({30, 60, 10}) == "f.c:2 f.c:1");
  CHECK(lines({25, 25, 25, 25}) == "f.c:1 f.c:2 f.c:3");
  CHECK(lines({10, 10, 10, 10, 10, 10, 10, 10, 11, 9}) == "f.c:9");
}

TEST_CASE("a cost promises no speed-up where other threads would take as long", "[costs]") {
  const Analysed app(Synthetic().running(100, "main@m.c:1").thread("other").running(100, "work@m.c:2"));
  CHECK_THAT(app.report(), has("50% of the time is in m.c:1") && !has("Without it"));
}

}  // namespace stackshot::test
