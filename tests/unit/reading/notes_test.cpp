// What the header and the lines under a row say, beyond where the time goes.

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/analysis/query/typical.hpp"
#include "stackshot/views/formats/json.hpp"
#include "stackshot/views/text/compare.hpp"
#include "stackshot/views/text/text.hpp"

namespace stackshot::test {
namespace {

Recording simple() { return Synthetic().running(100, "main@m.cpp:1").build(); }

void set_language(Recording& recording, std::string_view suffix, Language language) {
  for (Function& function : recording.functions) {
    if (function.file && recording.files[*function.file].path.ends_with(suffix)) function.language = language;
  }
}

}  // namespace

TEST_CASE("the header says how a command ended only where it ended badly", "[notes]") {
  Recording recording = simple();
  const std::string quiet = Analysed(recording).report();
  recording.processes[0].exit = Exit{.status = 0};
  CHECK(Analysed(recording).report() == quiet);
  recording.processes[0].exit = Exit{.status = 3};
  CHECK_THAT(Analysed(recording).report(), has("app (pid 100) exited with status 3."));
  CHECK_THAT(report_json(Analysed(recording).profile), has(R"("exit":{"status":3})"));
  recording.processes[0].exit = Exit{.signal = SIGSEGV, .core = "/my cores/core.100"};
  CHECK_THAT(Analysed(recording).report(),
             has("ended by SIGSEGV.\nSee where: stackshot dump --core '/my cores/core.100'\n"));
}

TEST_CASE("a dump starts with the thread that got the fatal signal", "[notes]") {
  Recording recording = Synthetic()
                            .running(1, "f@m.cpp:1")
                            .thread("a")
                            .running(1, "f@m.cpp:1")
                            .thread("b")
                            .running(1, "f@m.cpp:1")
                            .build();
  recording.processes[0].exit = Exit{.signal = SIGABRT, .fatal_tid = 102};
  const Analysed app(recording);
  CHECK(dump_text(app.profile, {}).starts_with("thread 102 b of app (pid 100); ended by SIGABRT\n"));
  CHECK_THAT(dump_json(app.profile), has(R"("samples":[{"id":3,)"));

  Synthetic job;
  for (int rank = 0; rank < 4; ++rank) job.process("sim", 200 + rank, rank).running(1, "f@m.cpp:1");
  Recording cores = job.build();
  for (Process& process : cores.processes) {
    if (process.rank > 0)
      process.exit = Exit{.signal = process.rank == 2 ? SIGBUS : SIGSEGV, .fatal_tid = process.pid};
  }
  CHECK(
      dump_text(Analysed(cores).profile, {}).starts_with("2 threads of sim (ranks 1,3); ended by SIGSEGV\n"));
}

TEST_CASE("the header says what running meant where that matters", "[notes]") {
  const auto report = [](const Usage& usage, double throttled = 0) {
    Recording recording =
        Synthetic().running(100, "main@m.cpp:1").thread("t").running(100, "work@m.cpp:2").build();
    recording.threads[0].usage = usage;
    recording.windows[0].throttled = throttled;
    recording.windows[0].processors = 1;
    return Analysed(recording).report();
  };
  CHECK(report({9.5, 0.3, 0.2, 500}) == report({}));
  CHECK_THAT(report({0.7, 9.3, 0, 2'000'000}),
             has("0.70 s user, 9.30 s kernel (93%), with 2000000 page faults."));
  CHECK_THAT(report({0.7, 9.3, 0, 100}), !has("page faults"));
  CHECK_THAT(report({5, 0, 5, 0}), has("50% of \"running\" was waiting") && has("oversubscribed"));
  CHECK_THAT(report({5, 0, 5, 0}, 4), has("waiting for a processor: a cgroup's limit throttled"));

  Recording faulting = simple();
  for (Id id = 0; id < 85; ++id) faulting.samples[id].in_page_fault = true;
  CHECK_THAT(Analysed(faulting).report(), has("page faults 85"));
}

TEST_CASE("the header lists disturbed calls and time that was not seen", "[notes]") {
  Recording recording = simple();
  recording.windows[0].disturbed = {{"preadv2", 1}, {"write", 3}};
  recording.windows[0].unseen = 0.01;
  CHECK_THAT(Analysed(recording).report(), has("4 pauses") && has("write 3, preadv2 1.") && !has("too soon"));
  recording.windows[0].unseen = 4;
  CHECK_THAT(Analysed(recording).report(), has("took about 4.00 s"));
  CHECK(Analysed(Recording{.windows = {{.missed = 5}}, .notes = {"It is 32-bit."}})
            .report()
            .starts_with("No samples: It is 32-bit.\nSampling"));
}

TEST_CASE("a header with every warning leaves room for the ranking", "[notes]") {
  Synthetic program;
  for (int line = 1; line <= 40; ++line)
    program.ending(3, fmt::format("main@m.cpp:{}", line), StackEnd::cut,
                   std::string(400, char('a' + line % 9)));
  Recording recording = program.build();
  recording.notes.assign(9, std::string(400, 'n'));
  recording.processes[0].exit = Exit{.signal = SIGSEGV, .core = "core"};
  recording.threads[0].usage = Usage{1, 5, 6, 1'000'000};
  recording.windows[0].missed = recording.windows[0].short_transfers = 3;
  for (const std::size_t width : {40U, 80U, 120U}) {
    const std::string report = Analysed(recording).report({.width = width});
    CHECK(std::ranges::count(report, '\n') <= 45);
    CHECK_THAT(report, has("SIGSEGV") && has("--all shows the other") && has("m.cpp:1"));
  }
}

TEST_CASE("a row says which values most of its samples have", "[notes]") {
  Recording recording = Synthetic()
                            .running(30, "main@m.cpp:1 ; load@l.cpp:5 ; hidden@h.cpp:1 ; parse@l.cpp:9")
                            .running(30, "main@m.cpp:1 ; load@l.cpp:5 ; hidden@h.cpp:1 ; parse@l.cpp:10")
                            .running(40, "main@m.cpp:2")
                            .build();
  for (Id id = 0; id < 60; ++id) {
    recording.samples[id].arguments = id;
    recording.arguments.push_back({{0, "n", id < 2 ? std::nullopt : std::optional("400")},
                                   {0, "path", "\"\x1b.conf\"", true},
                                   {0, "out", "0x7ffc"},
                                   {1, "secret", "1"},
                                   {2, "step", std::to_string(id)},
                                   {3, "argc", "1"}});
  }
  const Analysed app(recording, {.hide = {pattern("hidden")}});
  CHECK_THAT(app.report(), has(R"(called with n=400, path="\x1b.conf" (read later) in 28 of 30)"));
  CHECK_THAT(app.report(), has("holds argument values") && !has("step=") && !has("argc") && !has("0x7ffc") &&
                               !has("secret="));
  CHECK_THAT(samples_text(app.profile, {1}, 1, {}, {}),
             has("n=?, path=") && has("l.cpp:5 load\n          step=1\n"));
  CHECK_THAT(callers_text(app.profile, find_site(app.profile, "parse"), {}), has("n=400 in 58"));
  CHECK_THAT(samples_json(app.profile, {1}),
             has(R"("arguments":[{"name":"n","value":null})") && has(R"([{"name":"step","value":"1"}])"));
  CHECK_THAT(samples_json(Analysed(simple()).profile, {1}), !has("arguments"));
}

TEST_CASE("a row says what its system calls act on", "[notes]") {
  Recording recording = Synthetic()
                            .blocked(40, "main@m.cpp:1 ; read!libc.so.6", "read")
                            .blocked(60, "main@m.cpp:2 ; write!libc.so.6", "write")
                            .build();
  for (Id id = 0; id < 100; ++id) {
    recording.samples[id].object = id;
    recording.objects.push_back(id < 40 ? Object{"/data/mesh.h5", id} : Object{"out.log", 1});
    if (id >= 40) recording.samples[id].state = ThreadState::running;
  }
  const Analysed app(recording);
  CHECK_THAT(app.report(), has("blocked 40% (read /data/mesh.h5)") &&
                               has("write of 1 byte to out.log in 60 of 60") && !has("read of"));
  CHECK_THAT(samples_text(app.profile, {8}, 1, {}, {}), has("blocked in read of 8 bytes from /data/mesh.h5"));
}

TEST_CASE("a script's line is spent in its library and the native call under that", "[notes]") {
  const std::string site = "/usr/lib/python3/dist-packages/";
  Recording recording =
      Synthetic()
          .running(92, "eval ; <module>@a.py:1")
          .running(1, "eval ; <module>@a.py:2 ; numpy.linalg.inv@" + site + "linalg.py:5")
          .running(7, "eval ; <module>@a.py:2 ; dispatch!umath.cpython-311.so ; numpy.linalg.inv@" + site +
                          "linalg.py:5 ; glue!umath.cpython-311.so ; dgesv!liblapack.so ; dgemm!libblas.so")
          .build();
  set_language(recording, ".py", Language::python);
  for (Frame& frame : recording.frames) {
    if (recording.functions[frame.function].name == "eval") frame.role = FrameRole::interpreter;
  }
  CHECK_THAT(Analysed(recording).report(), has("a.py:1 <module>") &&
                                               has("spent in: numpy.linalg.inv 8% (dgesv 7%)") &&
                                               !has("eval") && !has("-g"));
  CHECK_THAT(Analysed(recording, {.interpreter_frames = true}).report(), has("eval") && !has("a.py"));
  CHECK(Analysed(recording, {.by = RankBy::module}).row("Python").share.hits == 100);
}

TEST_CASE("a Stan line shows its whole cost and its two parts", "[notes]") {
  Recording recording = Synthetic()
                            .running(30, "main ; model@m.stan:9")
                            .running(50, "main ; model@m.stan:9^0 ; chain")
                            .running(20, "main ; model@m.stan:10")
                            .build();
  for (Frame& frame : recording.frames) {
    if (frame.address == 0) frame.role = FrameRole::reverse;
  }
  const Analysed app(recording);
  CHECK_THAT(app.report(), has("5.0x  m.stan:9") && has("forward 30%, reverse 50%"));
  CHECK_THAT(annotation_text(app.profile, find_source(app.profile, "m.stan"), {}),
             has("   80%      30%      50%      9"));
  CHECK_THAT(report_json(app.profile), has(R"("reverse":0.5,)") && has(R"("reverse":0.0,)"));
  CHECK_THAT(
      diff_text(compare(app.profile, Analysed(Synthetic().running(50, "main ; model@m.stan:10")).profile),
                {}),
      has("of which the reverse pass"));
}

TEST_CASE("a typical sample lies on the heaviest path", "[notes]") {
  Synthetic program;
  program.running(8, "main@m.cpp:1");
  for (int line = 1; line <= 17; ++line)
    program.running(line == 5 ? 5 : 4, fmt::format("main@m.cpp:2 ; f@f.cpp:{}", line));
  const Analysed app(program);
  CHECK_THAT(samples_text(app.profile, typical_first(app.profile, app.profile.matched), 1, {}, {}),
             has("f.cpp:5 f"));
}

TEST_CASE("a long output is handed on in pieces", "[notes]") {
  std::string stack = "main@m.cpp:1";
  for (int depth = 0; depth < 5000; ++depth) stack += " ; walk@w.cpp:5";
  const Analysed app(Synthetic().running(4, stack));
  std::string pieces;
  std::size_t longest = 0;
  const Spill spill = [&](std::string_view piece) {
    pieces += piece;
    longest = std::max(longest, piece.size());
  };
  const std::vector<Id>& all = app.profile.matched;
  std::string rest = samples_json(app.profile, all, spill);
  CHECK(pieces + rest == samples_json(app.profile, all));
  pieces.clear();
  rest = samples_text(app.profile, all, 4, {}, {.unfolded = true, .spill = spill});
  CHECK(pieces + rest == samples_text(app.profile, all, 4, {}, {.unfolded = true}));
  CHECK(std::max(longest, rest.size()) < 100'000);
}

TEST_CASE("main names each process's first thread", "[notes]") {
  CHECK(Analysed(Synthetic().running(3, "f").thread("t").running(5, "g"), {.threads = {"main"}})
            .profile.counted.size() == 3);
}

}  // namespace stackshot::test
