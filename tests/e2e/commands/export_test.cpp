#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>

#include "harness/catch.hpp"
#include "harness/child.hpp"
#include "harness/paths.hpp"
#include "harness/synthetic.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

namespace fs = std::filesystem;

const Words kFormats = {"html",  "index",  "svg",        "dot",      "flamegraph",
                        "pprof", "folded", "speedscope", "callgrind"};

/// Ten samples: six under a recursion, three blocked, and one cut.
Synthetic solver() {
  Synthetic made;
  made.running(4, "main@main.cpp:10 ; walk@tree.cpp:5 ; walk@tree.cpp:5 ; walk@tree.cpp:5 ; walk@tree.cpp:7")
      .blocked(3, "main@main.cpp:11 ; write!libc.so.6", "write")
      .running(2, "main@main.cpp:10 ; walk@tree.cpp:5 ; walk@tree.cpp:7")
      .ending(1, "walk@tree.cpp:7", StackEnd::cut, "no table");
  return made;
}

std::string exported(const Synthetic& made, const Words& options) {
  const Scratch scratch;
  return run_ok(stackshot({"export", made.save(scratch / "a.shot")}) + options);
}

/// Unpacked, where the format is compressed.
std::string plain_export(const Recording& recording, const Words& options) {
  const Scratch scratch;
  save(recording, scratch / "a.shot");
  run_ok(stackshot({"export", scratch / "a.shot", "-o", scratch / "out"}) + options);
  return run_ok({"gzip", "-dcf", scratch / "out"});
}

/// The first line that holds the text.
std::string line_with(const std::string& text, const std::string& part) {
  for (const std::string_view line : split_lines(text)) {
    if (line.find(part) != std::string_view::npos) return std::string(trim(line));
  }
  return "";
}

std::size_t files_in(const Scratch& scratch) {
  return static_cast<std::size_t>(std::distance(fs::directory_iterator(scratch.path()), {}));
}

}  // namespace

TEST_CASE("folded stacks count samples by call site", "[export]") {
  CHECK(exported(solver(), {"-f", "folded"}) ==
        "[missing frames];walk (tree.cpp:7) 1\n"
        "main (main.cpp:10);walk (tree.cpp:5);walk (tree.cpp:5);walk (tree.cpp:5);walk (tree.cpp:7) 4\n"
        "main (main.cpp:10);walk (tree.cpp:5);walk (tree.cpp:7) 2\n"
        "main (main.cpp:11);write (libc.so.6) 3\n");
  CHECK(exported(solver(), {"-f", "folded", "--state", "blocked", "--hide", "write"}) ==
        "main (main.cpp:11) 3\n");
}

TEST_CASE("folded stacks warn where counts are not shares", "[export]") {
  const Scratch scratch;
  const std::string path =
      solver().window(100).process("app", 200).running(1, "main").save(scratch / "a.shot");
  CHECK_THAT(run(stackshot({"export", path, "-f", "folded"})).err, has("unequal times"));
}

TEST_CASE("speedscope gets each thread in time order and all together", "[export]") {
  const auto file = nlohmann::json::parse(
      exported(solver().thread("io").running(2, "poll!libc.so.6"), {"-f", "speedscope"}));
  const auto& profiles = file.at("profiles");
  REQUIRE(profiles.size() == 3);
  CHECK(profiles[0].at("endValue").get<double>() == Approx(1.2));
  CHECK(profiles[1].at("name") == "app (100)");
  CHECK(profiles[1].at("weights").at(1).get<double>() == Approx(0.3));
  const auto outermost = profiles[1].at("samples").at(1).at(0).get<std::size_t>();
  CHECK(file.at("shared").at("frames").at(outermost) ==
        nlohmann::json{{"name", "main (main.cpp:11)"}, {"file", "/src/main.cpp"}, {"line", 11}});
}

TEST_CASE("callgrind_annotate gives our shares even under recursion", "[export]") {
  SKIP_UNLESS(is_installed("callgrind_annotate"), "valgrind is not installed");
  const Scratch scratch;
  run_ok(stackshot({"export", solver().save(scratch / "a.shot"), "-o", scratch / "callgrind.out.1"}));
  const Words annotate = {"callgrind_annotate", "--auto=no", "--threshold=100", scratch / "callgrind.out.1"};
  const Outcome inclusive = run(annotate + Words{"--inclusive=yes"});
  CHECK(inclusive.err.empty());
  CHECK_THAT(line_with(inclusive.out, "PROGRAM TOTALS"), has("1,000,000"));
  CHECK_THAT(line_with(inclusive.out, "main.cpp:main"), has("900,000 (90.00%)"));
  CHECK_THAT(line_with(inclusive.out, "tree.cpp:walk "), has("700,000 (70.00%)"));
  CHECK_THAT(line_with(inclusive.out, "tree.cpp:walk'2"), has("600,000 (60.00%)"));
  CHECK_THAT(line_with(run_ok(annotate), ":write"), has("300,000 (30.00%)"));
}

TEST_CASE("the flame graph's boxes are as wide as their shares", "[export]") {
  const std::string picture = exported(solver(), {"-f", "flamegraph"});
  CHECK_THAT(line_with(picture, "main (main.cpp:10): 60%, 6 samples"),
             has(R"(x="0.0000%" y="0" width="60.0000%")"));
  CHECK_THAT(line_with(picture, "write (libc.so.6): 30%"), has(R"(x="60.0000%" y="18" width="30.0000%")"));
}

TEST_CASE("Graphviz draws names and source as the text that they are", "[export]") {
  SKIP_UNLESS(is_installed("dot"), "Graphviz is not installed");
  const Scratch scratch;
  const std::string source = R"(puts("\N\n&lt;<b>"); \)";
  const std::string path =
      solver().source("tree.cpp", 7, source).running(1, R"(f@a\G"&.c:1)").save(scratch / "a.shot");
  run_ok(stackshot({"export", path, "-o", scratch / "a.svg"}));
  CHECK_THAT(contents_of(scratch / "a.svg"), has(">" + xml_text(source) + "</text>"));
  CHECK_THAT(contents_of(scratch / "a.svg"), has(R"(>a\G&quot;&amp;.c:1</text>)"));
  run_ok(stackshot({"export", path, "-o", scratch / "a.dot"}));
  CHECK(run({"dot", "-Tplain", scratch / "a.dot"}).err.empty());
}

TEST_CASE("without Graphviz svg says what to install and the page is still written", "[export]") {
  const Scratch scratch;
  const std::string path = solver().save(scratch / "a.shot");
  scratch.write("old.svg", "kept");
  const Setting without_dot{scratch.path(), {"PATH=" + scratch.path()}};
  const Outcome missing = run(stackshot({"export", path, "-o", "old.svg"}), without_dot);
  CHECK(missing.status == 1);
  CHECK_THAT(missing.err, has("apt install graphviz"));
  CHECK(run_ok(stackshot({"export", path, "-f", "html"}), without_dot) ==
        run_ok(stackshot({"export", path, "-f", "html"})));

  ::chmod(
      scratch.write("dot", "#!/bin/sh\necho '<svg>half'; echo 'trouble in init_rank' >&2; exit 1\n").c_str(),
      0755);
  const Outcome broken = run(stackshot({"export", path, "-o", "old.svg"}), without_dot);
  CHECK(broken.status == 1);
  CHECK_THAT(broken.err, has("trouble in init_rank"));
  CHECK(contents_of(scratch / "old.svg") == "kept");
  CHECK(files_in(scratch) == 3);
}

TEST_CASE("the format follows the output's ending", "[export]") {
  const Scratch scratch;
  const std::string path = solver().save(scratch / "a.shot");
  const auto [name, format] = GENERATE(table<std::string, std::string>({{"R.HTML", "html"},
                                                                        {"a.flame.svg", "flamegraph"},
                                                                        {"a.gv", "dot"},
                                                                        {"a.pb.gz", "pprof"},
                                                                        {"a.folded", "folded"},
                                                                        {"a.speedscope.json", "speedscope"},
                                                                        {"a.callgrind", "callgrind"}}));
  run_ok(stackshot({"export", path, "-o", scratch / name}));
  CHECK(contents_of(scratch / name) == run_ok(stackshot({"export", path, "-f", format})));
}

TEST_CASE("pprof's file is gzip", "[export]") {
  const Scratch scratch;
  scratch.write("a.gz", exported(solver(), {"-f", "pprof"}));
  CHECK_THAT(run_ok({"gzip", "-dc", scratch / "a.gz"}), has("/src/tree.cpp"));
}

TEST_CASE("wrong usage of export is refused and harms no recording", "[export]") {
  const Scratch scratch;
  const std::string before = contents_of(solver().save(scratch / "a.shot"));
  fs::create_symlink("a.shot", scratch / "link.html");
  const auto [options, complaint] =
      GENERATE(table<Words, std::string>({{Words{}, "no format"},
                                          {Words{"-o", "a.png"}, "tells no format"},
                                          {Words{"-f", "png"}, "speedscope"},
                                          {Words{"-f", "pprof", "--top", "x"}, "--top"},
                                          {Words{"-f", "html", "-o", "a.shot"}, "recording"},
                                          {Words{"-o", "link.html"}, "recording"}}));
  const Outcome outcome = run(stackshot({"export", "a.shot"}) + options, {scratch.path()});
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, has(complaint));
  CHECK(contents_of(scratch / "a.shot") == before);
}

TEST_CASE("a failed export leaves the old file and no other", "[export]") {
  const Scratch scratch;
  solver().save(scratch / "a.shot");
  scratch.write("damaged.shot", "{");
  scratch.write("out", "kept");
  for (const std::string& format : kFormats) {
    INFO(format);
    CHECK(run(stackshot({"export", "damaged.shot", "-f", format, "-o", "out"}), {scratch.path()}).status ==
          1);
    const Words no_room = {"sh", "-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "sh"};
    CHECK(
        run(no_room + stackshot({"export", "a.shot", "-f", format, "-o", "out"}), {scratch.path()}).status ==
        1);
    CHECK(contents_of(scratch / "out") == "kept");
    CHECK(files_in(scratch) == 3);
  }
}

TEST_CASE("every format takes no samples and empty stacks and each kind of ranking", "[export]") {
  SKIP_UNLESS(is_installed("dot"), "Graphviz is not installed");
  const Scratch scratch;
  const std::string path = solver().ending(1, "", StackEnd::cut, "unreadable").save(scratch / "a.shot");
  const Words options = GENERATE(Words{"--focus", "absent"}, Words{"--hide", "."}, Words{"--by", "module"},
                                 Words{"--by", "function"}, Words{"--by", "thread"},
                                 Words{"--by", "address", "--all", "--full-names"});
  for (const std::string& format : kFormats) {
    INFO(format);
    CHECK_THAT(run_ok(stackshot({"export", path, "-f", format}) + options), !has("nan%"));
  }
}

TEST_CASE("deep and varied stacks make a flame graph of bounded size that keeps their leaves", "[export]") {
  std::mt19937 random(1);
  Synthetic made;
  for (int count = 0; count < 100; ++count) {
    std::string stack = "main@a.c:1";
    for (int depth = 0; depth < 400; ++depth) stack += fmt::format(" ; f@a.c:{}", 2 + random() % 9);
    made.running(1, stack + " ; leaf@a.c:99");
  }
  const std::string unfolded = exported(made, {"-f", "flamegraph", "--all"});
  CHECK(unfolded.size() < 4'000'000);
  CHECK_THAT(line_with(unfolded, "leaf (a.c:99)"), has("1 sample"));
  CHECK_THAT(line_with(unfolded, "[frames left out]"), has("1 sample"));
  const std::string folded = exported(made, {"-f", "flamegraph"});
  CHECK_THAT(folded, !has("[frames left out]"));
  CHECK(folded.size() < unfolded.size() / 10);
  CHECK_THAT(folded, has("Recursion is folded"));
}

TEST_CASE("no format repeats a very long name for each of its sites", "[export]") {
  SKIP_UNLESS(is_installed("dot"), "Graphviz is not installed");
  Synthetic made;
  for (int line = 1; line <= 60; ++line) made.running(1, fmt::format("f{}@a.c:{}", line % 2, line));
  Recording recording = made.build();
  for (Function& function : recording.functions) function.name.insert(0, 20'000, 'x');
  const Scratch scratch;
  save(recording, scratch / "a.shot");
  for (const std::string& format : kFormats) {
    INFO(format);
    CHECK(run_ok(stackshot({"export", scratch / "a.shot", "-f", format})).size() < 300'000);
  }
  const std::string folded =
      run_ok(stackshot({"export", scratch / "a.shot", "-f", "folded", "--by", "function"}));
  CHECK(std::ranges::count(folded, '\n') == 2);
}

TEST_CASE("no format spells out a very deep recursion", "[export]") {
  std::string stack = "main@a.c:1";
  for (int depth = 0; depth < 5000; ++depth) stack += depth == 2500 ? " ; middle@a.c:3" : " ; f@a.c:2";
  const Recording recording = Synthetic().running(1, stack).build();
  for (const char* format : {"folded", "speedscope", "pprof", "callgrind"}) {
    INFO(format);
    const std::string text = plain_export(recording, {"-f", format});
    CHECK(text.size() < 3000);
    CHECK_THAT(text, has("middle"));
  }
}

TEST_CASE("every format has a script's frames in place of its interpreter's", "[export]") {
  Recording recording = Synthetic().running(4, "eval!libpython.so ; cost@model.py:12 ; sin!libm.so").build();
  const std::vector<Id>& frames = recording.stacks[0].frames;
  recording.functions[recording.frames[frames[1]].function].language = Language::python;
  recording.frames[frames[2]].role = FrameRole::interpreter;
  const std::string format = GENERATE("folded", "flamegraph", "dot", "speedscope", "pprof", "callgrind");
  CHECK_THAT(plain_export(recording, {"-f", format}), has("cost") && has("model.py") && !has("eval"));
  CHECK_THAT(plain_export(recording, {"-f", format, "--interpreter-frames"}),
             has("eval") && !has("model.py"));
}

TEST_CASE("the formats of stacks show a Stan line's two passes under the one line", "[export]") {
  Recording recording = Synthetic()
                            .running(3, "model@m.stan:7^10 ; multiply!lib.so")
                            .running(5, "model@m.stan:7^20 ; chain!lib.so")
                            .build();
  recording.frames[recording.stacks[1].frames[1]].role = FrameRole::reverse;
  CHECK(plain_export(recording, {"-f", "folded"}) ==
        "model (m.stan:7);[reverse pass];chain (lib.so) 5\nmodel (m.stan:7);multiply (lib.so) 3\n");
  CHECK_THAT(plain_export(recording, {"-f", "flamegraph"}),
             has("model (m.stan:7): 100%") && has("[reverse pass]: 63%"));
  for (const char* format : {"speedscope", "pprof", "callgrind"})
    CHECK_THAT(plain_export(recording, {"-f", format}), has("[reverse pass]"));
}

TEST_CASE("pictures of a parallel run go by the wall clock and callgrind gets both measures", "[export]") {
  Synthetic made;
  made.running(30, "serial@a.c:1").running(30, "shared@a.c:2");
  for (int count = 0; count < 3; ++count)
    made.thread("worker")
        .blocked(30, "idle@a.c:3 ; pthread_cond_wait!libc.so.6", "futex")
        .running(30, "shared@a.c:2");
  CHECK_THAT(exported(made, {"-f", "flamegraph"}), has("serial (a.c:1): 50%") && has("of the wall clock"));
  CHECK_THAT(exported(made, {"-f", "flamegraph", "--thread-time"}),
             has("shared (a.c:2): 50%") && has("idle (a.c:3)"));
  CHECK_THAT(exported(made, {"-f", "dot"}), has(R"(label="50%\nserial)"));
  CHECK_THAT(exported(made, {"-f", "callgrind"}),
             has("Samples Elapsed_us\nsummary: 24000000 240 6000000\n") && has("\n1 3000000 30 3000000\n"));
}

TEST_CASE("by thread or process each stack starts with its owner", "[export]") {
  const Synthetic made = solver().thread("io").running(2, "poll!libc.so.6");
  const std::string threads = exported(made, {"-f", "folded", "--by", "thread"});
  CHECK_THAT(line_with(threads, "poll"), has("101 io") && has("(thread);poll (libc.so.6) 2"));
  CHECK_THAT(line_with(threads, "[missing"), has("100 main") && has("(thread);[missing frames];walk"));
  CHECK_THAT(exported(made, {"-f", "flamegraph", "--by", "process"}),
             has("app (pid 100) (process): 100%, 12 samples"));
}

TEST_CASE("pprof's labels hold objects and values and a caption tells of a crash", "[export]") {
  Recording recording = Synthetic().blocked(3, "load@a.c:1 ; read!libc.so.6", "read").build();
  recording.objects = {{"/data/mesh.h5", {}}};
  recording.arguments = {{{1, "n", "400"}}};
  for (Sample& sample : recording.samples) sample.object = sample.arguments = 0;
  recording.processes[0].exit = Exit{.signal = SIGSEGV};
  CHECK_THAT(plain_export(recording, {"-f", "pprof"}),
             has("/data/mesh.h5") && has("n=400") && has("app ended by SIGSEGV"));
}

TEST_CASE("the index links each report with its run time and findings", "[export]") {
  const Scratch scratch;
  scratch.write("runs/damaged.shot", "{");
  scratch.write("runs/taken.html", "someone's page");
  solver().save(scratch / "runs/a <b>#1.shot");
  solver().save(scratch / "runs/taken.shot");
  Synthetic().running(30, "main@main.cpp:3 ; slow@slow.cpp:9").save(scratch / "runs/long.shot");
  const Words command = stackshot({"export", "-f", "index", "-o", "index.html", "runs/a <b>#1.shot",
                                   "runs/damaged.shot", "runs/taken.shot", "runs/long.shot"});
  const Outcome outcome = run(command, {scratch.path()});
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, has("damaged.shot") && has("taken.html"));
  CHECK(contents_of(scratch / "runs/taken.html") == "someone's page");

  const std::string index = contents_of(scratch / "index.html");
  CHECK_THAT(line_with(index, "<tr><td>"),
             has("\"runs/long.html\"") && has("3.0") && has("100% of the time is in slow.cpp:9 (slow)."));
  CHECK_THAT(index, has(R"(<a href="runs/a%20%3Cb%3E%231.html">a &lt;b&gt;#1</a>)") && !has("taken.html"));
  CHECK_THAT(contents_of(scratch / "runs/a <b>#1.html"), has("tree.cpp"));
}

TEST_CASE("each row of the index links its own page", "[export]") {
  const Scratch scratch;
  const auto index = [&](const Words& words) {
    return run_ok(stackshot({"export", "-f", "index"}) + words, {scratch.path()});
  };
  solver().save(scratch / "run.shot");
  scratch.write("run.txt", run_ok(stackshot({"report", scratch / "run.shot"})));
  run_ok(stackshot({"export", "run.shot", "-o", "run.html"}), {scratch.path()});
  const auto written = fs::last_write_time(scratch / "run.html") - std::chrono::hours(1);
  fs::last_write_time(scratch / "run.html", written);
  CHECK_THAT(index({"run.shot"}), has("run.html") && has("run.txt"));
  CHECK(fs::last_write_time(scratch / "run.html") == written);

  SECTION("after the recording is replaced by an older file") {
    Synthetic().running(30, "main@main.cpp:3 ; another@slow.cpp:9").save(scratch / "run.shot");
    fs::last_write_time(scratch / "run.shot", written - std::chrono::hours(1));
    CHECK_THAT(index({"run.shot"}), !has("run.txt"));
    CHECK_THAT(contents_of(scratch / "run.html"), has("another"));
  }
  SECTION("under a filter") {
    const std::string row = line_with(index({"run.shot", "--state", "blocked"}), "<tr><td>");
    const std::string page(split(row, '"').at(1));
    CHECK_THAT(contents_of(scratch / page), has("--state blocked"));
    CHECK(fs::last_write_time(scratch / "run.html") == written);
  }
  SECTION("where two have one name") {
    fs::create_directory(scratch / "old");
    solver().save(scratch / "old/run.shot");
    solver().save(scratch / "run");
    CHECK_THAT(index({"run.shot", "old/run.shot", "./run"}), has(R"("run.html">run.shot<)") &&
                                                                 has(R"("old/run.html">old/run.shot<)") &&
                                                                 has(R"("run.2.html">run<)"));
  }
}

}  // namespace stackshot::test
