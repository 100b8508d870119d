#include <sys/stat.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "harness/catch.hpp"
#include "harness/child.hpp"
#include "harness/paths.hpp"
#include "harness/synthetic.hpp"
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
  CHECK_THAT(run_ok(stackshot({"export", path, "-f", "html"}), without_dot),
             has("Graphviz was not installed"));

  ::chmod(
      scratch.write("dot", "#!/bin/sh\necho '<svg>half'; echo 'trouble in init_rank' >&2; exit 1\n").c_str(),
      0755);
  const Outcome broken = run(stackshot({"export", path, "-o", "old.svg"}), without_dot);
  CHECK(broken.status == 1);
  CHECK_THAT(broken.err, has("trouble in init_rank"));
  CHECK_THAT(run_ok(stackshot({"export", path, "-f", "html"}), without_dot), has("trouble in init_rank"));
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
  const Scratch scratch;
  const std::string path = solver().ending(1, "", StackEnd::cut, "unreadable").save(scratch / "a.shot");
  const Words options =
      GENERATE(Words{"--focus", "absent"}, Words{"--hide", "."}, Words{"--by", "module"},
               Words{"--by", "function"}, Words{"--by", "address", "--all", "--full-names"});
  for (const std::string& format : kFormats) {
    if (format == "svg" && !is_installed("dot")) continue;
    INFO(format);
    CHECK_THAT(run_ok(stackshot({"export", path, "-f", format}) + options), !has("nan%"));
  }
}

TEST_CASE("the index links each report with its run time and top site", "[export]") {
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
             has("\"runs/long.html\"") && has("3.0") && has("100%") && has("slow (slow.cpp:9)"));
  CHECK_THAT(index, has(R"(<a href="runs/a%20%3Cb%3E%231.html">a &lt;b&gt;#1</a>)") && !has("taken.html"));
  CHECK_THAT(contents_of(scratch / "runs/a <b>#1.html"), has("tree.cpp"));

  Synthetic().running(30, "main@main.cpp:3 ; mended@slow.cpp:9").save(scratch / "runs/long.shot");
  fs::last_write_time(scratch / "runs/long.html",
                      fs::last_write_time(scratch / "runs/long.shot") - std::chrono::seconds(5));
  run_ok(command, {scratch.path()});
  CHECK_THAT(contents_of(scratch / "runs/long.html"), has("mended"));
}

}  // namespace stackshot::test
