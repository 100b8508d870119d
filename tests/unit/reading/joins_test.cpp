#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/views/formats/json.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot::test {
namespace {

const std::string kStart = "clone3!libc.so.6 ; start_thread!libc.so.6 ; ";
const std::string kInJoin = " ; std::thread::join()!libstdc++.so.6 ; __pthread_clockjoin_ex!libc.so.6";
const std::string kInCondition = " ; pthread_cond_wait!libc.so.6";
const std::string kInSleep = " ; usleep!libc.so.6";

double wall_of(const Synthetic& program, const std::string& place) {
  const Analysed app(program);
  double share = 0;
  for (const Row& row : rank_sites(by_wall_clock(app.profile))) {
    if (app.place(row.site) == place) share += row.share.value;
  }
  return share;
}

bool has_joins(const Synthetic& program) {
  return std::ranges::any_of(Analysed(program).profile.paths,
                             [](const Path& path) { return path.joined_at.has_value(); });
}

}  // namespace

TEST_CASE("a library that nobody has listed has its workers joined", "[joins]") {
  const std::string worker = kStart + "serve!libpool.so";
  Synthetic program;
  program.running(40, "main@m.cpp:1")
      .blocked(60, "main@m.cpp:2 ; run_all!libpool.so" + kInCondition, "futex");
  for (int index = 0; index < 3; ++index)
    program.thread("pool")
        .blocked(40, worker + kInCondition, "futex")
        .running(60, worker + " ; task@t.cpp:5");
  CHECK(wall_of(program, "m.cpp:2") == Approx(0.6));
  CHECK(wall_of(program, "t.cpp:5") == Approx(0.6));

  const Analysed app(program);
  const Id last = static_cast<Id>(app.recording.samples.size() - 1);
  CHECK_THAT(samples_json(app.profile, {last}), has(R"("works_for":100)") && has(R"("joined_at":2)"));
  CHECK_THAT(samples_json(app.profile, {0}), has(R"("works_for":null)") && !has("joined_at"));
  CHECK_THAT(samples_text(app.profile, {last}, 1, {}, {}), has("joined to thread 100 main of app (pid 100)"));
}

TEST_CASE("a pool with a source file of its own has its workers joined", "[joins]") {
  Synthetic program;
  program.blocked(10, "main@m.cpp:2 ; Pool::wait@pool.hpp:9" + kInCondition, "futex");
  program.thread("pool").running(10, kStart + "Pool::serve@pool.hpp:20 ; task@m.cpp:5");
  CHECK(wall_of(program, "m.cpp:2") == Approx(1));
}

TEST_CASE("no stack is joined on a guess", "[joins]") {
  const std::string worker = kStart + "serve!libpool.so ; task@t.cpp:5";
  const std::string call = " ; run_all!libpool.so" + kInCondition;
  Synthetic program;
  SECTION("two threads are in the library") {
    program.blocked(5, "main@m.cpp:1" + call, "futex")
        .thread("other")
        .blocked(5, kStart + "other@m.cpp:9" + call, "futex");
    program.thread("pool").running(5, worker);
  }
  SECTION("the library only started the thread, and the caller drops in for something else") {
    program.running(5, "main@m.cpp:1 ; hash!libpool.so")
        .blocked(5, "main@m.cpp:1 ; nap!libpool.so" + kInSleep, "nanosleep");
    program.thread("background").running(10, worker);
  }
  SECTION("a join does not name its thread") {
    program.blocked(5, "main@m.cpp:1" + kInJoin, "futex")
        .thread("background")
        .running(5, kStart + "log@l.cpp:1");
  }
  SECTION("a condition names nobody") {
    program.blocked(5, "main@m.cpp:1" + kInCondition, "futex")
        .thread("background")
        .running(5, kStart + "log@l.cpp:1");
  }
  SECTION("a wait does not say which of two programs") {
    program.blocked(5, "main@m.cpp:1 ; waitpid!libc.so.6", "wait4");
    program.process("server", 200, std::nullopt, 100).running(5, "serve@s.c:1");
    program.process("solver", 300, std::nullopt, 100).running(5, "solve@s.c:2");
  }
  SECTION("a pipe may come from anywhere") {
    program.blocked(5, "main@m.cpp:1 ; read!libc.so.6", "read");
    program.process("server", 200, std::nullopt, 100).running(5, "serve@s.c:1");
  }
  SECTION("two threads join each other") {
    program.running(5, "main@m.cpp:1");
    program.thread("a").blocked(5, kStart + "a@a.cpp:1" + kInJoin, "futex", 102);
    program.thread("b").blocked(5, kStart + "b@b.cpp:1" + kInJoin, "futex", 101);
  }
  CHECK_FALSE(has_joins(program));
}

TEST_CASE("one join stands for the threads that were started alike", "[joins]") {
  Synthetic program;
  program.blocked(10, "main@m.cpp:1" + kInJoin, "futex", 101);
  for (int index = 0; index < 3; ++index) program.thread("worker").running(10, kStart + "work@w.cpp:1");
  program.thread("background").running(10, kStart + "log@l.cpp:1");
  CHECK(wall_of(program, "m.cpp:1") == Approx(0.75));
}

TEST_CASE("a child's work goes through a shell to the line that waits for it", "[joins]") {
  const bool is_named = GENERATE(false, true);  // Older recordings do not name the child.
  Synthetic program;
  program.blocked(10, "main@m.cpp:1 ; system!libc.so.6", "wait4",
                  is_named ? std::optional(200) : std::nullopt);
  program.process("sh", 200, std::nullopt, 100).blocked(10, "main!dash ; wait4!libc.so.6", "wait4");
  program.process("sleep", 250, std::nullopt, 200).blocked(10, "main@n.c:1" + kInSleep, "clock_nanosleep");
  program.process("solver", 300, std::nullopt, 200).blocked(10, "main@s.c:1" + kInJoin, "futex", 301);
  program.thread("worker").running(10, kStart + "solve@s.c:2");
  if (is_named) program.process("server", 400, std::nullopt, 100).running(10, "serve@v.c:1");
  for (const char* place : {"m.cpp:1", "s.c:1", "s.c:2"})
    CHECK(wall_of(program, place) == Approx(is_named ? 0.5 : 1));

  const Analysed app(program);
  const std::string text = samples_text(app.profile, {4}, 1, {}, {.unfolded = true});
  CHECK(text.find("joined to thread 300") < text.find("s.c:1"));
  CHECK(text.find("s.c:1") < text.find("joined to thread 100"));
  CHECK_THAT(text, has("m.cpp:1") && !has("dash"));
}

TEST_CASE("a forked worker's inherited frames are not its callers", "[joins]") {
  Synthetic program;
  program.source("p.c", 4, "if (fork() == 0) serve();");
  program.running(5, "main@m.c:2").blocked(5, "main@m.c:3 ; wait!libc.so.6", "wait4", kAnyChild);
  program.process("app", 200, std::nullopt, 100).running(10, "main@m.c:1 ; make_pool@p.c:4 ; serve@p.c:9");
  CHECK(wall_of(program, "m.c:1") == 0);
  CHECK(wall_of(program, "m.c:3") == Approx(0.5));
  CHECK(wall_of(program, "p.c:9") == Approx(0.75));
}

TEST_CASE("the clock goes to the holder of a file lock, and two such locks can deadlock", "[joins]") {
  const std::string locking = "main@m.c:1 ; flock!libc.so.6";
  Synthetic program;
  program.blocked(10, locking, "flock", 200);
  program.process("other", 200)
      .blocked(9, "main@m.c:2" + kInSleep, "nanosleep")
      .blocked(1, locking, "flock", 100);
  CHECK(wall_of(program, "m.c:2") == Approx(0.9));
  CHECK(Analysed(program).profile.model->deadlocks.size() == 1);
}

TEST_CASE("spins in a runtime are waits, however it is linked or stripped", "[joins]") {
  const std::string in_region =
      kStart + "!libomp.so.5^100 ; __kmp_invoke_microtask!libomp.so.5 ; .omp_outlined.@m.c:5 ; ";
  const std::string spin =
      GENERATE_COPY(as<std::string>(), in_region + "__kmpc_set_lock!libomp.so.5 ; !libomp.so.5^200",
                    in_region + "__kmpc_end_reduce!libomp.so.5 ; !libomp.so.5^200",
                    kStart + "!libtbb.so.12^100 ; !libtbb.so.12^200", kStart + "!libopenblas.so.0^100",
                    kStart + "talk@m.c:5 ; PMPI_Barrier ; progress_wait");
  CAPTURE(spin);
  Synthetic program;
  CHECK(wall_of(program.running(10, "main@m.c:1").thread("spinner").running(10, spin), "m.c:1") == Approx(1));
}

TEST_CASE("the user's function is not MPI's for having a name like it", "[joins]") {
  Synthetic program;
  program.running(10, "main@m.c:1").thread("other").running(10, kStart + "mpi_send_halo ; pack");
  CHECK(wall_of(program, "m.c:1") == Approx(0.5));
}

TEST_CASE("every command gives the wall share and the waiting beside it", "[joins]") {
  Synthetic program;
  const std::string locking = kStart + "work@w.cpp:1 ; pthread_mutex_lock!libc.so.6";
  program.source("w.cpp", 1, "lock();")
      .source("w.cpp", 2, "update();")
      .blocked(30, "main@m.cpp:1" + kInSleep, "nanosleep");
  program.thread("holder").running(30, kStart + "work@w.cpp:2");
  for (int index = 0; index < 3; ++index) program.thread("waiter").blocked(30, locking, "futex", 101);
  const Analysed app(program);
  CHECK_THAT(annotation_text(app.profile, find_source(app.profile, "work"), {}),
             has("100% (89-100) of the wall clock") && has("3.0      1  lock();") &&
                 has("100%  100%               2  update();"));
  CHECK_THAT(callers_text(app.profile, find_site(app.profile, "w.cpp:1"), {}),
             has("w.cpp:1: 0% (0-11) of the wall clock") && has("3.0 threads wait there") &&
                 has("pthread_mutex_lock"));
  CHECK_THAT(callers_text(app.profile, find_site(app.profile, "m.cpp:1"), {}), has("--idle counts"));
  for (const bool relative : {false, true}) {
    CHECK_THAT(Analysed(program, {.focus = {pattern("mutex")}, .relative = relative}).report(),
               has("0% (0-11) of the wall clock") && has("3.0 threads wait there") &&
                   has("the holder is at w.cpp:2"));
  }
  const Analysed by_thread(program, {.thread_time = true});
  CHECK_THAT(by_thread.report(), has("Shares are of thread time"));
  CHECK_THAT(callers_text(by_thread.profile, find_site(by_thread.profile, "w.cpp:2"), {}),
             has("of thread time"));
}

}  // namespace stackshot::test
