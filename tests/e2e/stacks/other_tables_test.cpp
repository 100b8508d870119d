// Programs whose tables, entries or code are not where a C++ program on glibc has them.

#include <set>

#include "harness/catch.hpp"
#include "harness/sampled.hpp"

namespace stackshot::test {
namespace {

/// Samples until so many threads have been seen in `work`, and checks that their stacks are complete.
std::vector<SeenSample> complete_stacks_in_work(const Target& target, std::size_t threads) {
  std::vector<SeenSample> found;
  std::set<int> seen;
  wait_until("each thread to be in its loop", [&] {
    for (const SeenSample& one : sample(target.pid(), {"-n", "5", "-r", "100"}).samples) {
      if (one.frames.empty() || !one.frames[0].function.ends_with("work")) continue;
      INFO(one.text());
      CHECK(one.end == StackEnd::complete);
      seen.insert(one.thread.tid);
      found.push_back(one);
    }
    return seen.size() >= threads;
  });
  return found;
}

void check_threads_program(const Words& command) {
  const Target target(command);
  for (const SeenSample& one : complete_stacks_in_work(target, 2)) {
    INFO(one.text());
    CHECK(one.frames.at(1).line == marked_line("built/threads.c", "solve"));
    CHECK((one.frames.back().function == "_start") == (one.thread.tid == target.pid()));
  }
}

}  // namespace

TEST_CASE("tables in debug_frame are read from the module or its debug file", "[other-tables]") {
  const Scratch scratch;
  const auto [compiler, is_stripped] = GENERATE(table<std::string, bool>({{"gcc", false},
                                                                          {"gcc -gz -no-pie", true},
                                                                          {"clang -gdwarf-5", true},
                                                                          {"clang -O0 -gdwarf64", false}}));
  CAPTURE(compiler);
  compile(
      scratch,
      compiler.substr(0, compiler.find(' ')) +
          " -O2 -g -fno-asynchronous-unwind-tables -fno-unwind-tables -pthread @built/threads.c -o threads" +
          compiler.substr(std::min(compiler.find(' '), compiler.size())));
  if (is_stripped) {
    compile(scratch, "objcopy --only-keep-debug threads threads.debug");
    compile(scratch, "objcopy --strip-all --add-gnu-debuglink=threads.debug threads");
  }
  check_threads_program({scratch / "threads"});
}

TEST_CASE("a Go program's stack is complete", "[other-tables]") {
  const Scratch scratch;
  run_ok({"go", "build", "-o", "spin", source_path("tests/targets/built/spin.go")},
         {scratch.path(), {"GOCACHE=" + scratch / "cache", "GOPATH=" + scratch / "path"}});
  const Target target({scratch / "spin"});
  for (const SeenSample& one : complete_stacks_in_work(target, 1)) {
    CHECK(one.frames.at(1).line == marked_line("built/spin.go", "solve"));
    CHECK(one.frames.back().function == "runtime.goexit");
  }
  const auto waiting = sample(target.pid()).with("runtime.notesleep");
  REQUIRE_FALSE(waiting.empty());
  for (const SeenSample& one : waiting) {
    INFO(one.text());
    CHECK(one.end == StackEnd::complete);
    CHECK_THAT(one.frames.back().function,
               has("runtime.mcall") || has("runtime.mstart") || has("runtime.morestack"));
  }
}

TEST_CASE("stacks are complete under musl", "[other-tables]") {
  const Scratch scratch;
  compile(scratch, std::string("musl-gcc -O2 -g @built/threads.c -o threads ") + GENERATE("", "-static"));
  check_threads_program({scratch / "threads"});
}

TEST_CASE("a Boost fiber's stack is complete", "[other-tables]") {
  const Scratch scratch;
  compile(scratch, "g++ -O2 @built/fiber.cpp -lboost_context -o fiber");
  const Target target({scratch / "fiber"});
  const SeenSample last = sample(target.pid()).samples.back();
  INFO(last.text());
  CHECK(last.end == StackEnd::complete);
  CHECK(last.has("fiber_entry"));
}

TEST_CASE("code that was moved to anonymous memory keeps its lines and callers", "[other-tables]") {
  const Scratch scratch;
  compile(scratch, std::string("gcc -O2 -g -pthread @built/threads.c -o threads ") +
                       GENERATE("", "-no-pie", "-Wl,--build-id=none"));
  check_threads_program({scratch / "threads", "move"});
}

}  // namespace stackshot::test
