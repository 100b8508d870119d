#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/views/formats/json.hpp"
#include "stackshot/views/text/compare.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot::test {
namespace {

const std::string kCondition = " ; pthread_cond_wait!libc.so.6";
const std::string kLock = " ; pthread_mutex_lock!libc.so.6";
const std::string kJoin = " ; std::thread::join()!libstdc++.so.6 ; __pthread_clockjoin_ex!libc.so.6";
const std::string kSleep = " ; usleep!libc.so.6";

double wall(const Analysed& app, const std::string& place) {
  const Profile profile = by_wall_clock(app.profile);
  double share = 0;
  for (const Row& row : rank_sites(profile)) {
    if (app.place(row.site) == place) share += row.share.value;
  }
  return share;
}

Synthetic& add_housekeeper(Synthetic& app) {
  return app.thread("heartbeat").blocked(100, "beat@h.cpp:1" + kSleep, "clock_nanosleep");
}

/// The report from its first row on.
std::string first_row(const Analysed& app) {
  const std::string report = app.report();
  const std::size_t start = report.find("where\n") + 6;
  return report.substr(start, report.find('\n', start) - start);
}

void wait_for(Recording& recording, int waiter, int holder) {
  for (Sample& sample : recording.samples) {
    if (recording.threads[sample.thread].tid == waiter && sample.state == ThreadState::blocked)
      sample.waits_for = holder;
  }
}

}  // namespace

TEST_CASE("a serial line has its whole part of the wall clock under OpenMP", "[wall]") {
  const std::string worker = "clone!libc.so.6 ; start_thread!libc.so.6 ; !libgomp.so.1^100 ; ";
  Synthetic program;
  program.running(50, "main@m.cpp:1")
      .running(50, "main@m.cpp:2 ; GOMP_parallel!libgomp.so.1 ; main._omp_fn.0@m.cpp:4");
  for (int index = 0; index < 3; ++index)
    program.thread("worker")
        .running(50, worker + "!libgomp.so.1^200")
        .running(50, worker + "main._omp_fn.0@m.cpp:4");
  const Analysed app(program);
  CHECK(app.row("m.cpp:1").share.value == Approx(0.125));
  CHECK(wall(app, "m.cpp:1") == Approx(0.5));
  CHECK_THAT(app.report({.unfolded = true}),
             has("On average 2.5 of 4 threads worked and 1.5 waited for others."));
  CHECK_THAT(
      app.report(),
      has("   50%   40-60     2.0x  m.cpp:1 main\n                           keeps 3.0 threads waiting\n"));
  CHECK_THAT(app.report(), has("1.5 threads           waiting for an OpenMP region to start"));
  CHECK_THAT(report_json(app.profile), has(R"("share":0.125,)") && has(R"("wall":0.5,)"));
  CHECK_THAT(Analysed(program, {.thread_time = true}).report(), has("7-20  m.cpp:1") && !has("wall"));
}

TEST_CASE("a team that is all at its barrier is not waiting for a housekeeper", "[wall]") {
  Synthetic program;
  program.running(50, "main@m.cpp:1")
      .running(50, "main@m.cpp:2 ; GOMP_parallel!libgomp.so.1 ; !libgomp.so.1^200");
  program.thread("worker").running(100, "clone!libc.so.6 ; !libgomp.so.1^100 ; !libgomp.so.1^200");
  CHECK(wall(Analysed(add_housekeeper(program)), "m.cpp:2") == Approx(0.5));
}

TEST_CASE("a producer that sleeps is what its consumers wait for", "[wall]") {
  const int consuming = GENERATE(0, 10);
  Synthetic program;
  program.blocked(100, "main@m.cpp:1 ; fetch@m.cpp:9" + kSleep, "clock_nanosleep");
  for (int index = 0; index < 4; ++index) {
    program.thread("consumer")
        .blocked(25 * index, "consume@c.cpp:1" + kCondition, "futex")
        .running(consuming, "consume@c.cpp:2")
        .blocked(100 - 25 * index - consuming, "consume@c.cpp:1" + kCondition, "futex");
  }
  const Analysed app(add_housekeeper(program));
  CHECK(wall(app, "m.cpp:9") == Approx(1 - consuming * 0.04));
  CHECK(wall(app, "c.cpp:1") == 0);
  CHECK(wall(app, "h.cpp:1") == 0);
  CHECK_THAT(first_row(app), has("m.cpp:9"));
  CHECK_THAT(app.report({.unfolded = true}), has("Idle: 1 thread (heartbeat)"));
  CHECK_THAT(report_json(app.profile), has(R"("function":"fetch")"));
  if (consuming > 0) CHECK_THAT(app.report(), !has("if gone"));
}

TEST_CASE("a thread that dozes beside the work gets none of the clock", "[wall]") {
  Synthetic serial;
  serial.running(60, "main@m.cpp:1").blocked(40, "main@m.cpp:2 ; recv!libc.so.6", "recvfrom");
  add_housekeeper(serial);
  CHECK(wall(Analysed(serial), "m.cpp:1") == Approx(0.6));
  CHECK(wall(Analysed(serial), "m.cpp:2") == Approx(0.4));

  Synthetic timekeeper;
  timekeeper.blocked(100, "main@m.cpp:1" + kSleep, "clock_nanosleep");
  timekeeper.thread("a").running(50, "work@w.cpp:1").blocked(50, "work@w.cpp:2" + kLock, "futex");
  timekeeper.thread("b").blocked(50, "work@w.cpp:2" + kLock, "futex").running(50, "work@w.cpp:1");
  CHECK(wall(Analysed(timekeeper), "w.cpp:1") == Approx(1));

  Synthetic worker;
  worker.blocked(100, "main@m.cpp:1" + kSleep, "clock_nanosleep");
  worker.thread("a").running(50, "work@w.cpp:1").blocked(50, "work@w.cpp:2" + kSleep, "clock_nanosleep");
  CHECK(wall(Analysed(with_usage(worker.build())), "w.cpp:2") == Approx(0.5));
}

TEST_CASE("a team's sleeps count and those of a housekeeper in the same wrapper do not", "[wall]") {
  const std::string rest = "run@t.cpp:1 ; work@w.cpp:2" + kSleep;
  Synthetic program;
  program.blocked(100, "main@m.cpp:1 ; read!libc.so.6", "read");
  program.thread("a").running(50, "run@t.cpp:1 ; work@w.cpp:1").blocked(50, rest, "clock_nanosleep");
  program.thread("b").blocked(50, rest, "clock_nanosleep").running(50, "run@t.cpp:1 ; work@w.cpp:1");
  program.thread("heartbeat").blocked(100, "run@t.cpp:1 ; beat@h.cpp:1" + kSleep, "clock_nanosleep");
  program.thread("flusher").blocked(40, "run@t.cpp:1 ; flush@h.cpp:2", "fsync");
  CHECK(wall(Analysed(with_usage(program.build())), "w.cpp:1") == Approx(0.5));
  CHECK(wall(Analysed(with_usage(program.build())), "w.cpp:2") == Approx(0.5));
}

TEST_CASE("one worker's wall is its share beside a main thread that waits to be told to stop", "[wall]") {
  Synthetic program;
  program.blocked(100, "main@m.cpp:1 ; read!libc.so.6", "read");
  program.thread("worker")
      .running(30, "work@w.cpp:1")
      .blocked(30, "work@w.cpp:2" + kSleep, "clock_nanosleep")
      .blocked(40, "work@w.cpp:3 ; pthread_cond_clockwait!libc.so.6", "futex");
  const Analysed app(with_usage(program.build()));
  for (const char* place : {"w.cpp:1", "w.cpp:2", "w.cpp:3"})
    CHECK(wall(app, place) == Approx(app.row(place).share.value));
}

TEST_CASE("a pool that runs one job at a time shows that and the line that waits", "[wall]") {
  Synthetic program;
  program.source("m.cpp", 1, "sum += future.get();")
      .blocked(100, "main@m.cpp:1 ; syscall!libc.so.6", "futex");
  for (int index = 0; index < 4; ++index) {
    program.thread("pool")
        .blocked(25 * index, "serve@p.cpp:1" + kCondition, "futex")
        .running(25, "serve@p.cpp:2 ; job@j.cpp:1")
        .blocked(75 - 25 * index, "serve@p.cpp:1" + kCondition, "futex");
  }
  const Analysed app(add_housekeeper(program));
  CHECK(wall(app, "j.cpp:1") == Approx(1));
  CHECK_THAT(app.report({.unfolded = true}), has("On average 1.0 of 5 threads worked and 4.0 waited"));
  CHECK_THAT(app.report(), has("1.0 threads           m.cpp:1 main  sum += future.get();"));
  CHECK_THAT(callers_text(app.profile, find_site(app.profile, "p.cpp:1"), {}), has("3.0 threads wait there"));
}

TEST_CASE("waits that nothing tells apart share the clock evenly", "[wall]") {
  Synthetic program;
  program.blocked(100, "main@m.cpp:1" + kCondition, "futex");
  program.thread("fetcher").blocked(100, "fetch@f.cpp:1", "poll");
  const Analysed app(add_housekeeper(program));
  CHECK(wall(app, "f.cpp:1") == Approx(0.5));
  CHECK(wall(app, "h.cpp:1") == Approx(0.5));
}

TEST_CASE("a lock's holder ranks above its waiters even while it sleeps", "[wall]") {
  Synthetic program;
  program.blocked(100, "main@m.cpp:1" + kJoin, "futex");
  program.thread("holder").blocked(100, "save@s.cpp:5" + kSleep, "clock_nanosleep");
  for (const char* name : {"a", "b"}) program.thread(name).blocked(100, "work@w.cpp:2" + kLock, "futex");
  program.thread("other").running(100, "draw@d.cpp:1");
  Recording recording = program.build();
  wait_for(recording, 102, 101);
  wait_for(recording, 103, 101);
  const Analysed app(recording);
  CHECK(wall(app, "s.cpp:5") == Approx(0.5));
  CHECK(wall(app, "w.cpp:2") == 0);
  CHECK_THAT(app.report(), has("keeps 2.0 threads waiting") && has("the holder is at s.cpp:5 save"));
  CHECK_THAT(samples_text(app.profile, {2}, 1, {}, {}),
             has("waiting for thread 101") && has("w.cpp:2 work") && has("s.cpp:5 save"));
}

TEST_CASE("a dump prints a deadlock's cycle before its bystanders", "[wall]") {
  Synthetic program;
  program.blocked(1, "main@m.cpp:1" + kJoin, "futex");
  for (const char* name : {"bystander", "left", "right", "twice"})
    program.thread(name).blocked(1, "take@t.cpp:2" + kLock, "futex");
  Recording recording = program.build();
  for (const auto& [waiter, holder] : {std::pair(100, 101), {101, 103}, {102, 103}, {103, 102}, {104, 104}})
    wait_for(recording, waiter, holder);
  const Analysed app(recording);
  const std::string dump = dump_text(app.profile, {});
  CHECK(dump.starts_with(
      "Deadlock in app (pid 100): thread 102 waits for thread 103, which waits for thread 102.\n"));
  CHECK_THAT(dump, has("thread 104 waits for itself"));
  CHECK(dump.find("thread 103 right") < dump.find("Not in a deadlock"));
  CHECK(dump.find("Not in a deadlock") < dump.find("\nthread 100 main"));
  CHECK_THAT(dump_json(app.profile), has(R"("deadlocks":[[102,103],[104]])"));
  CHECK_THAT(app.report(), has("Deadlock: thread 102"));
  CHECK_THAT(dump_json(Analysed(program).profile), has(R"("deadlocks":[])"));
}

TEST_CASE("a request's wait for the outside counts, and an idle pool's does not", "[wall]") {
  Synthetic server;
  server.blocked(100, "main@m.cpp:1", "accept").thread("pool").blocked(100, "rest@m.cpp:2", "futex");
  for (int request = 0; request < 3; ++request)
    server.thread("request").blocked(36, "serve@s.cpp:2", "poll").running(4, "serve@s.cpp:1");
  const Analysed app(with_usage(server.build()));
  CHECK(wall(app, "s.cpp:2") == Approx(0.36));
  CHECK(wall(app, "m.cpp:1") == Approx(0.6));
}

TEST_CASE("a build's clock goes to its compilers and is ranked by process", "[wall]") {
  Synthetic build;
  build.process("make", 10).blocked(100, "main!make ; pselect!libc.so.6", "pselect6");
  build.process("g++", 11, std::nullopt, 10)
      .running(1, "main!g++")
      .blocked(99, "main!g++ ; wait4!libc.so.6", "wait4");
  build.process("cc1plus", 12, std::nullopt, 11).running(100, "parse@p.cpp:1");
  build.process("sleep", 13, std::nullopt, 10).blocked(40, "nap@n.c:1" + kSleep, "clock_nanosleep");
  build.process("as", 14, std::nullopt, 11).blocked(100, "input@i.c:1 ; read!libc.so.6", "read");
  Recording recording = build.build();
  recording.processes[3].arguments = {"/usr/lib/gcc/cc1plus",
                                      "-I",
                                      std::string(200, 'i'),
                                      "-D" + std::string(200, 'D'),
                                      "src/slow.cpp",
                                      "-o",
                                      "/tmp/cc.s"};
  const Analysed app(recording, {.owner = Owner::process});
  CHECK(wall(app, "p.cpp:1") == Approx(0.995));
  CHECK(wall(app, "n.c:1") == 0);
  CHECK(wall(app, "i.c:1") == 0);
  CHECK_THAT(app.report(), has("   10.00  cc1plus ... src/slow.cpp ... (pid 12)\n"));
  CHECK_THAT(report_json(app.profile), has(R"("command_line":"/usr/lib/gcc/cc1plus -I)"));
  CHECK_THAT(Analysed(recording, {.owner = Owner::thread}).report(),
             has("thread 12 main of cc1plus (pid 12)"));
}

TEST_CASE("ranks that wait in MPI get none of the clock", "[wall]") {
  const bool recorded_apart = GENERATE(false, true);
  Synthetic job;
  for (int rank = 0; rank < 4; ++rank) {
    if (recorded_apart) job.window(10);
    job.process("sim", 10 + rank, rank);
    job.running(30, rank == 0 ? "main@m.cpp:1 ; MPI_Wtime!libmpi.so"
                              : "main@m.cpp:2 ; PMPI_Bcast!libmpi.so ; progress!libpal.so");
    if (rank == 0) job.blocked(20, "main@m.cpp:3" + kSleep, "clock_nanosleep");
    if (rank != 0) job.blocked(20, "main@m.cpp:2 ; PMPI_Bcast!libmpi.so" + kSleep, "clock_nanosleep");
    job.running(40, "main@m.cpp:4").running(10, "main@m.cpp:5 ; MPI_Allreduce!libmpi.so");
    job.thread("progress").blocked(100, "loop!libpal.so", "epoll_wait");
  }
  const Analysed app(job);
  const double margin = recorded_apart ? 0.02 : 1e-9;
  CHECK(wall(app, "m.cpp:1") == Approx(0.3).margin(margin));
  CHECK(wall(app, "m.cpp:3") == Approx(0.2).margin(margin));
  CHECK(wall(app, "m.cpp:4") == Approx(0.4).margin(margin));
  CHECK(wall(app, "m.cpp:2") + wall(app, "m.cpp:5") == Approx(0.1).margin(margin));
}

TEST_CASE("a helper that two phases call does not join them in ranks recorded apart", "[wall]") {
  Synthetic job;
  for (int rank = 0; rank < 3; ++rank) {
    job.window(10).process("sim", 10 + rank, rank);
    job.running(60, rank == 0 ? "main@m.cpp:1 ; now@t.cpp:9" : "main@m.cpp:2 ; MPI_Barrier!libmpi.so");
    job.running(40, "main@m.cpp:3 ; now@t.cpp:9");
  }
  const Analysed app(job);
  CHECK(wall(app, "m.cpp:1") == Approx(0.6).margin(0.02));
  CHECK(wall(app, "m.cpp:3") == Approx(0.4).margin(0.02));
}

TEST_CASE("any instant is divided whole and one thread's wall is its share", "[wall]") {
  const std::array<std::pair<std::string, std::string>, 8> waits = {{{kCondition, "futex"},
                                                                     {kLock, "futex"},
                                                                     {kJoin, "futex"},
                                                                     {kSleep, "clock_nanosleep"},
                                                                     {"", "read"},
                                                                     {"", "wait4"},
                                                                     {"", "epoll_wait"},
                                                                     {" ; MPI_Recv!libmpi.so", "poll"}}};
  std::mt19937 random(5);
  for (int run = 0; run < 120; ++run) {
    const int threads = run % 3 == 0 ? 1 : 2 + static_cast<int>(random() % 5);
    Synthetic program;
    for (int thread = 0; thread < threads; ++thread) {
      if (thread > 0 && random() % 3 == 0) {
        program.process("child", 1000 * thread, std::nullopt, random() % 2 == 0 ? 100 : 1000);
      } else if (thread > 0) {
        program.thread("t");
      }
      for (int step = 0; step < 10; ++step) {
        const std::string site = fmt::format("f{}@a.cpp:{}", random() % 2, 1 + random() % 6);
        const auto& [inner, call] = waits[random() % waits.size()];
        random() % 4 == 0 ? program.running(3, site) : program.blocked(3, site + inner, call);
      }
    }
    Recording recording = program.build();
    if (run % 2 == 0) wait_for(recording, 101, 100 + static_cast<int>(random() % 3));
    const Analysed app(recording);
    const Profile profile = by_wall_clock(app.profile);
    REQUIRE(profile.instants == 30);
    REQUIRE(profile.total_weight == Approx(3));
    REQUIRE(profile.wall->working + profile.wall->waiting <= threads + 1e-9);
    REQUIRE(std::ranges::count(app.report(), '\n') <= 45);
    if (threads > 1) continue;
    for (const Row& row : rank_sites(app.profile)) {
      const std::vector<Row> rows = rank_sites(profile);
      REQUIRE(std::ranges::find(rows, row.site, &Row::site)->share.value == Approx(row.share.value));
    }
  }
}

TEST_CASE("diff does not mark a thread that is idle in only one recording", "[wall]") {
  const auto with_logger = [](int busy) {
    Synthetic app;
    app.running(100, "main@m.cpp:1");
    return app.thread("logger")
        .blocked(100 - busy, "log@l.cpp:1" + kSleep, "clock_nanosleep")
        .running(busy, "log@l.cpp:2")
        .build();
  };
  const Recording quiet = with_logger(3);
  for (const int busy : {8, 60}) {
    const Recording other = with_logger(busy);
    const auto [base, changed] = analyze_alike(quiet, other, {});
    CHECK(std::ranges::any_of(compare(base, changed).changes, &Change::is_changed) == (busy == 60));
    CHECK((diff_text(compare(base, changed), {}).find("* more than") != std::string::npos) == (busy == 60));
  }
}

}  // namespace stackshot::test
