#include <algorithm>

#include "harness/catch.hpp"
#include "harness/sources.hpp"

namespace stackshot::test {
namespace {

/// The last sample of the stack that stacks.cpp sits in, by when it has long finished saying "ready".
SeenSample sitting(const std::string& mode, const char* instants = "5", const Words& options = {}) {
  const Target target({target_path("stacks"), mode});
  for (;;) {
    SeenSample last = sample(target.pid(), Words{"-n", instants, "-r", "100"} + options).samples.back();
    if (!last.has("ready") && !last.has("say")) return last;
  }
}

/// For a stack that fits in a perf event's copy.
SeenSample sitting_by_either_source(const std::string& mode) {
  return sitting(mode, "5", GENERATE(Words{}, kNoStop));
}

bool is_on(const SeenSample& one, const std::string& mark) {
  return std::ranges::count(one.lines_in("stacks.cpp"), marked_line("stacks.cpp", mark)) == 1;
}

void check_whole(const SeenSample& one) {
  INFO(one.text());
  CHECK(one.end == StackEnd::complete);
  CHECK(one.has("main"));
  CHECK(one.frames.back().function == "_start");
}

}  // namespace

TEST_CASE("a stack inside the vDSO is whole", "[stacks]") {
  const Target target({target_path("stacks"), "vdso"});
  const Sampled sampled = sample(target.pid(), Words{"-n", "60", "-r", "300"} + GENERATE(Words{}, kNoStop));
  int inside = 0;
  for (const SeenSample& one : sampled.samples) {
    check_whole(one);
    inside += one.frames[0].module == "[vdso]" && is_on(one, "vdso") ? 1 : 0;
  }
  CHECK(inside > 5);
}

TEST_CASE("a handler's stack leads on to the line that was interrupted", "[stacks]") {
  const std::string mode = GENERATE("handler", "alternate", "alternate-on-own-stack");
  const SeenSample one = mode == "handler" ? sitting_by_either_source(mode) : sitting(mode);
  check_whole(one);
  CHECK(is_on(one, "handler"));
  CHECK(is_on(one, "interrupted"));
}

TEST_CASE("ten thousand frames are all there", "[stacks]") {
  const SeenSample one = sitting("deep");
  check_whole(one);
  CHECK(one.count("recurse") == 10'000);
}

TEST_CASE("a frame of several MB is crossed at the first instant", "[stacks]") {
  check_whole(sitting("large", "1"));
}

TEST_CASE("a stack past a limit is cut and says which", "[stacks]") {
  CHECK(sitting("too-deep", "1").reason == "deeper than 100000 frames");
  const SeenSample large = sitting("too-large", "1");
  CHECK(large.end == StackEnd::cut);
  CHECK_THAT(large.reason, has("256 MiB"));
}

TEST_CASE("a call at a function's very end belongs to that function", "[stacks]") {
  const SeenSample one = sitting_by_either_source("noreturn");
  check_whole(one);
  CHECK(one.has("ends_in_a_call"));
  CHECK(is_on(one, "noreturn"));
}

TEST_CASE("calls inlined inside lambdas each get a frame", "[stacks]") {
  const SeenSample one = sitting_by_either_source("lambdas");
  check_whole(one);
  const auto lines = one.lines_in("stacks.cpp");
  const auto expected = marked_lines("stacks.cpp", {"helper", "inner", "outer", "passed", "call-back"});
  INFO(one.text());
  CHECK(std::search(lines.begin(), lines.end(), expected.begin(), expected.end()) != lines.end());
  CHECK(one.frames[1].inlined);
  CHECK_THAT(one.frames[2].function, has("with_lambdas") && has("lambda") && has("operator()"));
  CHECK(one.frames[2].function != one.frames[3].function);
}

TEST_CASE("assembly with no table or a wrong one is crossed by its code", "[stacks]") {
  const std::string kind = GENERATE("bare", "framed", "decoy", "miscounted");
  const SeenSample one = sitting_by_either_source(kind + "-assembly");
  INFO(one.text());
  CHECK(one.end == StackEnd::inferred);
  CHECK(one.reason ==
        (kind == "miscounted" ? "the unwind table is wrong in stacks" : "no unwind table in stacks"));
  CHECK(one.frames.at(0).function == kind + "_assembly");
  CHECK(one.frames.at(1).function == "calls_assembly(char)");
  CHECK(one.frames.back().function == "_start");
}

TEST_CASE("no frame is invented past code with no table or a damaged stack", "[stacks]") {
  const auto [mode, last] =
      GENERATE(table<std::string, std::string>({{"jit", ""},
                                                {"smashed-zero", "smashed(void const*)"},
                                                {"smashed-data", "smashed(void const*)"},
                                                {"smashed-code", "smashed(void const*)"},
                                                {"looped", "above_looped_frame()"}}));
  const SeenSample one = sitting_by_either_source(mode);
  INFO(one.text());
  CHECK(one.end == StackEnd::cut);
  CHECK(one.frames.back().function == last);
  CHECK(one.frames.size() <= 3);
  CHECK_THAT(one.reason, has(mode == "jit" ? "[anonymous]" : "stacks"));
}

TEST_CASE("a call through a null pointer keeps its callers", "[stacks]") {
  const SeenSample one = sitting_by_either_source("null-call");
  INFO(one.text());
  CHECK(one.end == StackEnd::inferred);
  CHECK(one.reason == "a call led outside any code");
  CHECK(is_on(one, "null-call"));
  CHECK(one.frames.back().function == "_start");
}

TEST_CASE("a coroutine's stack ends at its own entry", "[stacks]") {
  const SeenSample one = sitting_by_either_source("coroutine");
  INFO(one.text());
  CHECK(one.end == StackEnd::complete);
  CHECK(one.frames.size() == 2);
}

TEST_CASE("the report counts cut stacks and names the module", "[stacks]") {
  const Scratch scratch;
  const Target target({target_path("stacks"), "jit"});
  CHECK_THAT(run_ok(stackshot({"-p", target.pid_text(), "-n", "20", "-r", "200"}), {scratch.path()}),
             has("cut") && has("no unwind table in [anonymous]"));
}

TEST_CASE("dump shows every thread now", "[stacks]") {
  const Target target({target_path("blockers")});
  const Outcome outcome = run(stackshot({"dump", "-p", target.pid_text()}));
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.out,
             has("epoll_") && has("blockers.cpp:" + std::to_string(marked_line("blockers.cpp", "block"))));
  CHECK_THAT(run_ok(stackshot({"dump", "--json", "-p", target.pid_text()})), has("\"rt_sigtimedwait\""));
}

}  // namespace stackshot::test
