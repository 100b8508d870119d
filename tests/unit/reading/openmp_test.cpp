#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot::test {
namespace {

const std::string kWorker = "clone!libc.so.6 ; start_thread!libc.so.6 ; !libgomp.so.1^100 ; ";
const std::string kFork = " ; GOMP_parallel!libgomp.so.1 ; ";
const std::string kWait = "!libgomp.so.1^200";
const std::string kFirst = "first._omp_fn.0@m.cpp:11";
const std::string kSecond = "second._omp_fn.0@m.cpp:21";

std::size_t joined_samples(const Synthetic& app) { return overview_of(Analysed(app).profile).joined; }

}  // namespace

TEST_CASE("workers are joined to the stack that started their region", "[analysis]") {
  Synthetic program;
  program.running(60, "main@m.cpp:1" + kFork + kFirst)
      .running(4, "main@m.cpp:1 ; " + kWait)
      .running(36, "main@m.cpp:2" + kFork + kSecond);
  for (int worker = 0; worker < 3; ++worker) {
    program.thread("worker")
        .running(64, kWorker + kFirst)
        .running(28, kWorker + kSecond)
        .running(8, kWorker + kWait);
  }
  const Analysed app(program);
  CHECK(app.row("m.cpp:1").share.value == Approx(0.64));
  CHECK(app.row("m.cpp:2").share.value == Approx(0.36));
  CHECK_THAT(app.report(), has("0.3 threads           waiting at an OpenMP barrier\n"));
  CHECK_THAT(Analysed(program, {.thread_time = true}).report(),
             has("7%    3-14  waiting at an OpenMP barrier\n"));
  CHECK_THAT(Analysed(program, {.thread_time = true}).report({.unfolded = true}), has("300 joined"));
  CHECK_THAT(samples_text(app.profile, {1}, 1, {}, {}), has("joined to thread 100 main"));
}

TEST_CASE("a worker is not joined to a starter that has moved on or is not in a region", "[analysis]") {
  Synthetic program;
  program.running(1, "main@m.cpp:1" + kFork + kFirst)
      .running(1, "main@m.cpp:2" + kFork + kSecond)
      .running(2, "main@m.cpp:3");
  program.thread("worker").running(2, kWorker + kFirst).running(2, kWorker + kWait);
  CHECK(joined_samples(program) == 1);
  CHECK_THAT(Analysed(program).report(), has("waiting for an OpenMP region to start"));
}

TEST_CASE("of two starters only the region's body can choose", "[analysis]") {
  const auto two_teams = [](const std::string& other_body, const std::string& worker) {
    Synthetic program;
    program.running(5, "main@m.cpp:1" + kFork + kFirst);
    program.thread("other").running(5, "other@m.cpp:2" + kFork + other_body);
    program.thread("worker").running(5, kWorker + worker);
    return program;
  };
  CHECK(Analysed(two_teams(kSecond, kSecond)).row("m.cpp:2").share.hits == 10);
  CHECK(joined_samples(two_teams(kFirst, kFirst)) == 0);
  CHECK(joined_samples(two_teams(kSecond, kWait)) == 0);
}

TEST_CASE("a worker is never joined to another process or from a cut stack", "[analysis]") {
  Synthetic program;
  program.running(5, "main@m.cpp:1" + kFork + kFirst);
  program.thread("cut").ending(5, "!libgomp.so.1^100 ; " + kFirst, StackEnd::cut, "no table");
  program.process("app", 200).running(5, kWorker + kFirst);
  CHECK(joined_samples(program) == 0);
}

}  // namespace stackshot::test
