// The commands that read recordings, as a user or a script runs them.

#include <filesystem>

#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/paths.hpp"
#include "harness/synthetic.hpp"
#include "stackshot/recording/file.hpp"

namespace stackshot::test {
namespace {

using nlohmann::json;

Synthetic program() {
  Synthetic app;
  app.source("mesh.cpp", 88, "  split(cell);");
  app.running(62, "main@m.cpp:1 ; ~mesh::refine(int)@mesh.cpp:88 ; !libc.so.6^f82ad")
      .running(2, "main@m.cpp:1 ; ~mesh::refine(int)@mesh.cpp:88")
      .ending(36, "bad\xff\x1b[2J", StackEnd::cut, "no table");
  app.thread("pool").blocked(100, "read!libc.so.6", "read");
  return app;
}

void check_has(const json& object, const json& expected) {
  for (const auto& item : expected.items()) {
    INFO(item.key());
    CHECK(object.at(item.key()) == item.value());
  }
}

}  // namespace

TEST_CASE("report gives the documented JSON", "[reading]") {
  const Scratch scratch;
  const json report = json_from({"report", program().save(scratch / "a.shot")});
  check_has(report, {{"version", 1},
                     {"instants", 100},
                     {"samples", 100},
                     {"matched", 100},
                     {"cut", 36},
                     {"idle_threads", 1}});
  const json site = site_at(report, "/src/mesh.cpp", 88);
  check_has(site, {{"function", "mesh::refine"},
                   {"module", "app"},
                   {"hits", 64},
                   {"self", 2},
                   {"share", 0.64},
                   {"mine", true}});
  CHECK(site["low"].get<double>() == Approx(0.54).margin(0.005));
  CHECK(site["high"].get<double>() == Approx(0.73).margin(0.005));
  check_has(report["sites"][2],
            {{"function", nullptr}, {"file", nullptr}, {"line", nullptr}, {"module", "libc.so.6"}});
  CHECK(json_from({"report", scratch / "a.shot", "--full-names", "--top", "2"})["sites"].back()["function"] ==
        "mesh::refine(int)");
}

TEST_CASE("samples gives every thread's samples as JSON and one stack as text", "[reading]") {
  const Scratch scratch;
  const std::string file = program().save(scratch / "a.shot");
  const json samples = json_from({"samples", file})["samples"];
  REQUIRE(samples.size() == 200);
  check_has(samples[1], {{"id", 2},
                         {"pid", 100},
                         {"tid", 101},
                         {"thread", "pool"},
                         {"rank", nullptr},
                         {"state", "blocked"},
                         {"syscall", "read"},
                         {"end", "complete"}});
  check_has(samples[0]["frames"][0], {{"function", nullptr}, {"address", "0xf82ad"}, {"inlined", false}});
  check_has(samples[0]["frames"][1], {{"function", "mesh::refine"}, {"line", 88}, {"inlined", true}});
  check_has(samples[198], {{"end", "cut"}, {"reason", "no table"}});
  CHECK(json_from({"samples", file, "--site", "refine"})["samples"].size() == 64);

  const std::string text = run_ok(stackshot({"samples", file, "--site", "mesh.cpp:88"}));
  CHECK_THAT(text, has("Sample 1 at") && has("split(cell);") && has("1 of 64 samples on mesh.cpp:88"));
  CHECK_THAT(run_ok(stackshot({"samples", file, "--site", "read"})), has("pool") && has("blocked in read"));
  CHECK_THAT(run_ok(stackshot({"samples", file, "--id", "199"})), has("\\x1b[2J") && has("cut: no table"));
}

TEST_CASE("the command that a report suggests works as printed", "[reading]") {
  const Scratch scratch;
  const std::string file = program().save(scratch / "it's mine.shot");
  for (const std::string mine : {"mesh", "nothing"}) {
    const std::string report = run_ok(stackshot({"report", file, "--focus", "refine|x y", "--mine", mine}));
    const std::string start = "Read one: stackshot";
    const std::string command = "\"$0\"" + report.substr(report.find(start) + start.size());
    CHECK_THAT(run_ok({"sh", "-c", command, stackshot_path()}), has("mesh::refine"));
  }
}

TEST_CASE("callers and annotate and diff give JSON", "[reading]") {
  const Scratch scratch;
  const std::string file = program().save(scratch / "a.shot");
  const json callers = json_from({"callers", "mesh.cpp:88", file});
  check_has(callers["callers"][0], {{"function", "main"}, {"hits", 64}});
  check_has(callers["callees"][0], {{"module", "libc.so.6"}, {"hits", 62}});
  CHECK_THAT(run_ok(stackshot({"callers", "refine", file})),
             has("mesh::refine: 64% (54-73)") && has("m.cpp:1 main"));
  check_has(json_from({"callers", "libc.so.6", file, "--by", "module"})["callers"][0],
            {{"module", "app"}, {"hits", 62}});
  check_has(json_from({"annotate", "mesh.cpp", file})["lines"][0],
            {{"line", 88}, {"share", 0.64}, {"self", 2}});

  const std::string fixed = Synthetic()
                                .source("mesh.cpp", 90, "split(cell);")
                                .running(11, "mesh::refine(int)@mesh.cpp:90")
                                .running(89, "rest")
                                .save(scratch / "b.shot");
  check_has(site_at(json_from({"diff", file, fixed}), "mesh.cpp", 90),
            {{"base", 0.64}, {"new", 0.11}, {"significant", true}, {"base_line", 88}});
}

TEST_CASE("with no file the newest recording is read and named", "[reading]") {
  const Scratch scratch;
  CHECK(run(stackshot({"report"}), {scratch.path()}).status == 1);
  program().save(scratch / "new.shot");
  const std::string old = Synthetic().running(1, "main").save(scratch / "old.shot");
  std::filesystem::last_write_time(old, std::filesystem::last_write_time(old) - std::chrono::hours(1));
  const Outcome outcome = run(stackshot({"report"}), {scratch.path()});
  CHECK_THAT(outcome.err, has("new.shot"));
  CHECK_THAT(outcome.out, has("100 samples"));
}

TEST_CASE("one damaged file among many costs only itself", "[reading]") {
  const Scratch scratch;
  const std::string good = program().save(scratch / "good.shot");
  const std::string cut = scratch.write("cut.shot", contents_of(good).substr(0, 200));
  const Outcome outcome = run(stackshot({"report", good, cut, program().save(scratch / "also.shot")}));
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, has("warning") && has("cut.shot"));
  CHECK_THAT(outcome.out, has("200 samples") && has("1 of the 3 files could not be read"));
  CHECK(run(stackshot({"report", cut})).status == 1);
  CHECK(run(stackshot({"report", cut, scratch / "absent.shot"})).status == 1);
}

TEST_CASE("a file that is named twice counts once", "[reading]") {
  const Scratch scratch;
  const Outcome outcome =
      run(stackshot({"report", program().save(scratch / "a.shot"), "./a.shot"}), {scratch.path()});
  CHECK_THAT(outcome.err, has("./a.shot is named twice"));
  CHECK_THAT(outcome.out, has("100 samples"));
}

TEST_CASE("a report on a first window names the last of the same run", "[reading]") {
  const Scratch scratch;
  const auto start = std::filesystem::file_time_type::clock::now() - std::chrono::hours(1);
  for (const auto& [name, minute] :
       {std::pair("a.4.shot", 0), {"a.shot", 1}, {"a.2.shot", 2}, {"a.3.shot", 3}}) {
    std::filesystem::last_write_time(program().save(scratch / name), start + std::chrono::minutes(minute));
  }
  CHECK_THAT(run(stackshot({"report", "a.shot"}), {scratch.path()}).err,
             has("first of 3 windows, and a.3.shot the last"));
  CHECK_THAT(run(stackshot({"report", "a.3.shot"}), {scratch.path()}).err, is_empty());
}

TEST_CASE("every view that shows source says when it is newer than the program", "[reading]") {
  const Scratch scratch;
  Recording recording = Synthetic().source("m.cpp", 1, "moved();").running(30, "main@m.cpp:1").build();
  recording.files[0].newer_than_program = true;
  save(recording, scratch / "a.shot");
  Synthetic().running(30, "other@m.cpp:5").save(scratch / "base.shot");
  for (const Words& command :
       {Words{"report"}, {"samples"}, {"callers", "m.cpp:1"}, {"annotate", "main"}, {"diff", "base.shot"}}) {
    CAPTURE(command);
    CHECK_THAT(run_ok(stackshot(command + Words{"a.shot"}), {scratch.path()}), has("newer than the program"));
  }
}

TEST_CASE("bad requests name their cause and get the right status", "[reading]") {
  const Scratch scratch;
  program().save(scratch / "a.shot");
  const std::vector<std::tuple<Words, int, std::string>> cases = {
      {{"report", "--focus", "a("}, 2, "--focus 'a(' is not a regular expression"},
      {{"report", "--by", "line"}, 2, "site, function, module, address"},
      {{"report", "--state", "asleep"}, 2, "running, blocked"},
      {{"report", "--rank", "3-1"}, 2, "--rank cannot be '3-1'"},
      {{"report", "--top", "0"}, 2, "--top cannot be"},
      {{"report", "--from", "2", "--to", "1"}, 2, "--from is later"},
      {{"samples", "--id", "0"}, 2, "--id cannot be"},
      {{"samples", "--id", "201"}, 1, "200 samples"},
      {{"samples", "--site", "mesh.cpp:87"}, 1, "64%  mesh.cpp:88"},
      {{"samples", "--site", "refine", "--state", "blocked"}, 1, "leave out every sample"},
      {{"callers"}, 2, "needs a site"},
      {{"annotate", "read"}, 1, "no line information for read"},
      {{"diff", "a.shot"}, 2, "two recordings"},
  };
  for (const auto& [arguments, status, message] : cases) {
    const Outcome outcome = run(stackshot(arguments), {scratch.path()});
    CHECK_THAT(outcome.err, has(message));
    CHECK(outcome.status == status);
    CHECK(outcome.out.empty());
  }
}

}  // namespace stackshot::test
