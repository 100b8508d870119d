// Python with the packages that change how it runs.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/scripts.hpp"
#include "stackshot/support/pattern.hpp"

namespace stackshot::test {
namespace {

/// The names that `samples` shows for a recording's last sample, from the outside in.
std::string names_after_folding(const std::string& shot, const Words& options = {}) {
  Words names;
  const auto listing = json_from(Words{"samples", "--idle", shot} + options);
  for (const auto& frame : listing.at("samples").back().at("frames"))
    names.push_back(frame["function"].is_string() ? frame["function"].get<std::string>() : "?");
  return fmt::format("{}", fmt::join(names.rbegin(), names.rend(), " > "));
}

std::string record_waiting(const Scratch& folder, const std::string& program) {
  const Target target({python3(), "-c", program}, {folder.path(), {"OPENBLAS_NUM_THREADS=1"}});
  run_ok(
      stackshot({"record", "-q", "-n", "20", "-r", "100", "-o", folder / "a.shot", "-p", target.pid_text()}));
  return folder / "a.shot";
}

Setting notebook_setting(const Scratch& folder) {
  const std::string program_folder = std::filesystem::path(stackshot_path()).parent_path();
  return {folder.path(),
          {"HOME=" + folder.path(), fmt::format("PATH={}:/usr/bin:/bin", program_folder), "PYTHONUTF8=1"}};
}

}  // namespace

TEST_CASE("a greenlet's stack is whole, and has no frames of what started it", "[python-libraries]") {
  const Bridged folder;
  const Target target(python_way("greenlets"), folder.setting());
  const Sampled sampled = sample(target.pid(), {"-n", "100", "-r", "500"});
  const std::vector<std::uint32_t> work = {script_line("ways.py", "greenlet")};
  std::size_t working = 0;
  for (const SeenSample& one : sampled.samples) {
    if (one.lines_in("ways.py") != work) continue;
    ++working;
    INFO(one.text());
    REQUIRE(one.end == StackEnd::complete);
    REQUIRE_THAT(one.frames.back().module, has("greenlet"));
  }
  CHECK(working > 70);
}

TEST_CASE("arrays and data frames have their shapes", "[python-libraries]") {
  const Bridged folder;
  Setting setting = folder.setting();
  setting.environment.emplace_back("OPENBLAS_NUM_THREADS=1");
  const Target target(python_way("tables"), setting);
  const Sampled sampled = sample(target.pid(), {"--args", "-n", "5", "-r", "100"});
  CHECK(arguments_of(sampled, sampled.with("await_line").at(0), "fit") ==
        "matrix=ndarray{shape=(3, 4), dtype=float64} number=-9 frame=DataFrame{shape=(100, 3)} "
        "chosen=DataFrame{shape=(4, 3)} column=Series{shape=(100,)} dated=DataFrame{shape=(100, 3)} "
        "grouped=DataFrame{shape=(100, 1)}");
}

TEST_CASE("IPython's cells have their numbers and text", "[python]") {
  const Bridged folder;
  const Target target(
      {python3(), "-c",
       "import sys, IPython\nfor c in sys.argv[1:]: IPython.InteractiveShell.instance().run_cell(c, True)",
       "import ctypes\ndef stay():\n    ctypes.CDLL('./libbridge.so').await_line()  # größe",
       "%%capture --no-stdout\n%%time\n\ndef between():\n    stay()  # it's \"timed\"\nbetween()"},
      notebook_setting(folder));
  const Sampled sampled = sample_settled(target.pid());
  const SeenSample waiting = sampled.with("stay").at(0);
  INFO(waiting.text());
  CHECK(frames_in(waiting, "Cell In[1]") == "stay:3");
  CHECK_THAT(source_in(sampled, waiting, "Cell In[1]"), has("await_line()  # größe"));
  const auto timed = std::ranges::find(waiting.frames, "between", &SeenFrame::function);
  REQUIRE(timed != waiting.frames.end());
  CHECK_THAT(timed->file, has("Cell In["));
  CHECK(source_in(sampled, waiting, timed->file) == "    stay()  # it's \"timed\"");
}

TEST_CASE("the manual's recipe profiles one cell of a Jupyter kernel", "[python-libraries]") {
  const std::string manual = contents_of(source_path("docs/scripts.md"));
  const std::string fence = "```python\n";
  const std::size_t start = manual.find(fence) + fence.size();
  const std::string recipe = manual.substr(start, manual.find("```", start) - start);
  const Scratch folder;
  const std::string screen = run_ok(
      {python3(), script("kernel.py"), recipe,
       "import time\ndef fit(end):\n    while time.monotonic() < end:\n        residual = sum(range(200000))",
       "with profiled():\n    fit(time.monotonic() + 2)"},
      notebook_setting(folder));
  INFO(screen);
  CHECK(Pattern(R"(Cell In\[2\]:4)").matches(screen));
  CHECK_THAT(screen, has("residual = sum(range(200000))"));
  CHECK(!Pattern("(?i)ipykernel|IPython|tornado|zmq|asyncio|heartbeat|iopub|threading|idle").matches(screen));
}

TEST_CASE("Cython's functions have their own names and lines", "[python]") {
  const Scratch folder;
  const std::string source = contents_of(script("model.pyx"));
  folder.write("model.pyx", source);
  std::filesystem::create_directory(folder / "build");
  run_ok({python3(), "-m", "cython", "-3", "model.pyx", "-o", "build/model.c"}, {folder.path(), {}});
  compile(folder, "gcc -g -w -shared -fPIC build/model.c -lm -o model.so " + python_include_flag());
  const Target target(
      {python3(), "-Wignore", "-c", "import model\nprint('ready', flush=True)\nmodel.do_it(10**12)"},
      {folder.path(), {}});
  const std::string shot = folder / "a.shot";
  const auto record = [&] {
    run_ok(
        stackshot({"record", "-q", "--args", "-n", "20", "-r", "100", "-o", shot, "-p", target.pid_text()}));
    return read_samples(shot);
  };
  const auto check_lines = [&] {
    const Sampled sampled = record();
    CHECK_THAT(names_after_folding(shot), has("<module> > do_it > produce > Grid.to_do > add_up"));
    const auto report = json_from({"report", shot});
    for (const std::string mark : {"add_up", "to_do", "produce", "do_it"}) {
      const auto site = site_at(report, "/model.pyx", script_line("model.pyx", mark));
      CHECK(site["mine"] == true);
      CHECK_THAT(site["source"].get<std::string>(), has("# @" + mark));
    }
    CHECK(arguments_of(sampled, sampled.samples.back(), "add_up") == "count=1000000000000");
  };
  check_lines();
  // The C quotes the text that was compiled.
  folder.write("model.pyx", "\n\n" + source);
  check_lines();
  // C that is newer than the module may have other lines.
  folder.write("build/model.c", "\n\n" + contents_of(folder / "build/model.c"));
  const SeenSample last = record().samples.back();
  CHECK(last.lines_in("model.pyx").empty());
  CHECK((last.has("do_it") && last.has("add_up")));
}

TEST_CASE("pybind11's wrappers fold away", "[debian-python]") {
  const Scratch folder;
  compile(folder, "g++ -g1 -shared -fPIC @scripts/bound.cpp -o bound.so " + python_include_flag());
  const std::string shot = record_waiting(folder, "import bound; bound.Solver().stay()");
  CHECK_THAT(names_after_folding(shot), has("<module> > Solver::stay"));
  CHECK_THAT(names_after_folding(shot, {"--interpreter-frames"}), has("pybind11::cpp_function::dispatcher"));
}

TEST_CASE("f2py's wrappers fold away", "[debian-python]") {
  const Scratch folder;
  run_ok({python3(), "-m", "numpy.f2py", "-c", "--noopt", "--debug", "-m", "wrapped", script("wrapped.f90")},
         {folder.path(), {"CFLAGS=-O0"}});
  CHECK_THAT(names_after_folding(record_waiting(folder, "import wrapped; wrapped.stay(600)")),
             has("<module> > stay"));
}

}  // namespace stackshot::test
