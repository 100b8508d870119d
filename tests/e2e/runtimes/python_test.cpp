#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <map>
#include <sstream>

#include "harness/catch.hpp"
#include "harness/cores.hpp"
#include "harness/json_output.hpp"
#include "harness/scripts.hpp"
#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/process/live/live_process.hpp"
#include "stackshot/runtimes/python/code.hpp"
#include "stackshot/support/pattern.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {

namespace {

/// What this Python prints for an expression.
std::string value_of(const std::string& expression) {
  return std::string(
      trim(run_ok({python3(), "-c", "import ctypes, sys, sysconfig; print(" + expression + ")"})));
}

std::string setting_of(const std::string& name) {
  return value_of("sysconfig.get_config_var('" + name + "')");
}
Words case_of(const std::string& name) { return {python3(), script("cases.py"), name}; }
std::uint32_t case_line(const std::string& mark) { return script_line("cases.py", mark); }

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (; hex.size() >= 2; hex.remove_prefix(2))
    bytes += static_cast<char>(*parse_integer<int>(hex.substr(0, 2), 16));
  return bytes;
}

void check_own_stack(const Sampled& sampled, const std::string& told, const std::string& innermost) {
  const auto found = sampled.with("größe_函数");
  REQUIRE(!found.empty());
  INFO(found.back().text());
  CHECK(frames_in(found.back(), "own_stack.py") == told);
  // C lies between the scripts, each time in its place.
  const Pattern order(
      "__init__ > through_c > .*call_back > .*wrapper > .*descend > through_c > .*call_back > "
      ".*größe_函数 > .*" +
      innermost);
  const std::string names = shown_names(sampled, found.back());
  INFO(names);
  CHECK(order.matches(names));
  CHECK_THAT(names, !has("_PyEval_EvalFrameDefault") && !has(std::string(kUnknownFrames)));
  CHECK(found.back().count("_PyEval_EvalFrameDefault") > 0);
}

}  // namespace

TEST_CASE("our offsets are those of Python's headers", "[python]") {
  const Scratch scratch;
  compile(scratch, "gcc -w @scripts/layout.c -o layout " + python_include_flag());
  const std::string published = from_hex(value_of(fmt::format(
      "bytes((ctypes.c_char * {}).in_dll(ctypes.pythonapi, '_PyRuntime')).hex()", python::kPublishedBytes)));
  const auto layout = python::layout_of(*parse_integer<std::uint64_t>(value_of("sys.hexversion")), published);
  REQUIRE(layout);
  const auto fields = std::bit_cast<std::array<Address, sizeof *layout / sizeof(Address)>>(*layout);
  CHECK(run_ok({scratch / "layout"}) == fmt::format("{} {} {} \n",
                                                    fmt::join(fields.begin(), fields.end() - 1, " "),
                                                    layout->gil_locked(), layout->gil_size()));
}

TEST_CASE("each instruction of a library module is on the line that Python gives it", "[python]") {
  const Address minor = *parse_integer<Address>(value_of("sys.version_info.minor"));
  std::istringstream listing(run_ok({python3(), script("line_tables.py")}));
  int checked = 0;
  std::string wrong;
  for (std::string row; std::getline(listing, row);) {
    std::istringstream words(row);
    python::Code code;
    std::string table;
    words >> code.name >> code.first_line >> table;
    code.line_table = from_hex(table.substr(1));
    for (std::uint32_t offset = 0, line = 0; words >> offset >> line; ++checked) {
      if (python::line_at(code, minor, offset) != line) wrong = fmt::format("{} at {}", code.name, offset);
    }
  }
  CHECK_THAT(wrong, is_empty());
  CHECK(checked > 5000);
}

TEST_CASE("a Python stack is the one that the script reports", "[python]") {
  const std::string innermost = GENERATE("spin", "await_line");
  const std::string where = GENERATE("main", "thread", "fork", "spawn");
  INFO(innermost << " in " << where);
  const Bridged folder;
  Child target({python3(), script("own_stack.py"), innermost, where}, folder.setting());
  const std::string told = target.read_line();
  target.expect_line("ready");
  check_own_stack(sample_settled(target.pid()), told, innermost);
}

TEST_CASE("a core has the Python stack that the script reported", "[python]") {
  SKIP_WITHOUT_CORES();
  const Bridged folder;
  Child target(with_cores({python3(), script("own_stack.py"), "spin", "thread"}), folder.setting());
  const std::string told = target.read_line();
  target.expect_line("ready");
  target.signal(SIGABRT);
  target.finish();
  check_own_stack(dumped({"--core", core_in(folder)}), told, "spin");
}

TEST_CASE("a Python in a PID namespace has its frames", "[python]") {
  SKIP_UNLESS(run({"unshare", "-pf", "true"}).status == 0, "making namespaces needs root");
  const Bridged folder;
  Child wrapper({"unshare", "-pf", "--kill-child", python3(), script("own_stack.py"), "await_line", "thread"},
                folder.setting());
  const std::string told = wrapper.read_line();
  wrapper.expect_line("ready");
  const pid_t pid = LiveProcess::open(wrapper.pid())->children_of(wrapper.pid()).at(0);
  check_own_stack(sample_settled(pid), told, "await_line");
}

TEST_CASE("one instant has each Python thread's own frames", "[python]") {
  const Bridged folder;
  Child target(case_of("crowd"), folder.setting());
  std::map<int, std::size_t> depths;
  for (std::string line; (line = target.read_line()) != "ready";) {
    int tid = 0;
    std::istringstream words(line);
    words >> tid;
    words >> depths[tid];
  }
  depths[target.pid()] = 0;
  std::map<int, std::size_t> seen;
  for (const SeenSample& one : sample(target.pid(), {"-n", "1"}).samples)
    seen[one.thread.tid] =
        static_cast<std::size_t>(std::ranges::count(one.frames, "nest", &SeenFrame::function));
  CHECK(seen == depths);
}

TEST_CASE("a Python script's shares are those of its own clock", "[python]") {
  Target target({python3(), script("shares.py")});
  CHECK(largest_error(target, "shares.py", [&] { target.signal(SIGUSR1); }) < 0.05);
}

TEST_CASE("code that takes the address of freed code has its own name", "[python]") {
  const Bridged folder;
  const Target target(case_of("churn"), folder.setting());
  const Sampled sampled = sample(target.pid(), {"-n", "400", "-r", "500"});
  for (const std::string name : {"made_a", "made_b"}) {
    const auto found = sampled.with(name);
    const std::uint32_t line = case_line(name);
    CHECK(found.size() > 10);
    CHECK(std::ranges::all_of(found,
                              [&](const SeenSample& one) { return one.lines_in("cases.py").at(0) == line; }));
  }
}

TEST_CASE("two Python waits with the same native stack are told apart", "[python]") {
  const Bridged folder;
  Target target(case_of("two_waits"), folder.setting());
  Child sampler(
      stackshot({"record", "-q", "-r", "100", "-d", "1h", "-o", folder / "a.shot", "-p", target.pid_text()}));
  for (int turn = 0; turn < 4; ++turn) {
    wait_for_wakes(sampler, 30);
    target.send_line();
    target.expect_line("ready");
  }
  sampler.signal(SIGINT);
  sampler.finish();
  std::vector<std::uint32_t> lines;
  for (const SeenSample& one : read_samples(folder / "a.shot").samples) {
    if (one.syscall == "read") lines.push_back(one.lines_in("cases.py").at(0));
  }
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  // A slow start may miss a turn.
  CHECK(lines.size() >= 3);
  CHECK(std::ranges::count(lines, case_line("second_wait")) > 0);
}

TEST_CASE("a wait for the GIL is named and has its holder", "[python]") {
  const Bridged folder;
  Setting setting = folder.setting();
  setting.environment.emplace_back("PYTHON_GIL=1");  // A free-threaded build has one only on request.
  const Target target(case_of("contend"), setting);
  const Sampled sampled = sample(target.pid(), {"-n", "40", "-r", "100"});
  const auto waits = sampled.with(std::string(kGilWait));
  REQUIRE(waits.size() > 10);
  CHECK(std::ranges::none_of(waits, [&](const SeenSample& one) { return one.thread.tid == target.pid(); }));
  CHECK(std::ranges::any_of(waits,
                            [&](const SeenSample& one) { return one.sample.waits_for == target.pid(); }));
  CHECK(waits.back().has("starved"));
}

TEST_CASE("Python frames beyond a cut are shown after a gap", "[python]") {
  const Bridged folder;
  const Target cut(case_of("untraceable"), folder.setting());
  const Sampled sampled = sample_settled(cut.pid());
  CHECK(sampled.samples.back().end == StackEnd::cut);
  CHECK_THAT(shown_names(sampled, sampled.samples.back()),
             has("<module> > untraceable > [unknown frames] > spin_untraceably > spin"));
}

TEST_CASE("a subinterpreter's frames lie inside its caller's", "[python]") {
  const Bridged folder;
  const Target target(case_of("subinterpreter"), folder.setting());
  const Sampled sampled = sample_settled(target.pid());
  const std::string names = shown_names(sampled, sampled.samples.back());
  INFO(names);
  CHECK(Pattern("<module> > subinterpreter > .*<module> > inside").matches(names));
}

TEST_CASE("a script is the user's code and the standard library is not", "[python]") {
  const Bridged folder;
  const Target target(case_of("library"), folder.setting());
  run_ok(
      stackshot({"record", "-q", "-n", "20", "-r", "100", "-o", folder / "a.shot", "-p", target.pid_text()}));
  const std::string screen = run_ok(stackshot({"report", "--idle", folder / "a.shot"}));
  CHECK_THAT(screen, !has("_PyEval") && !has(" -g"));
  std::map<std::string, nlohmann::json> sites;
  const auto report = json_from({"report", "--idle", folder / "a.shot"});
  for (const auto& site : report.at("sites")) {
    if (site["function"].is_string()) sites[site["function"].get<std::string>()] = site;
  }
  CHECK(sites.at("library")["mine"] == true);
  CHECK(sites.at("library")["line"] == case_line("library"));
  CHECK_THAT(sites.at("library")["source"].get<std::string>(), has("json.dumps(object()"));
  CHECK(sites.at("json.dumps")["mine"] == false);
  const std::string natives =
      run_ok(stackshot({"samples", "--json", "--interpreter-frames", folder / "a.shot"}));
  CHECK_THAT(natives, has("_PyEval_EvalFrameDefault") && !has("json.dumps"));
}

TEST_CASE("Python source that has no lasting file is kept", "[python]") {
  const Bridged folder;
  const std::string text =
      "import ctypes, os\r\ndef f():\r\n  ctypes.CDLL('./libbridge.so').await_line()\r\nf()\r\n";
  folder.write("a b/relative.py", "\xef\xbb\xbf" + text);
  const bool is_file = GENERATE(false, true);
  const Target target({python3(), "-uc", is_file ? "import runpy; runpy.run_path('a b/relative.py')" : text},
                      folder.setting());
  const Sampled sampled = sample_settled(target.pid());
  const auto& frames = sampled.samples.back().frames;
  const auto frame = std::ranges::find(frames, "f", &SeenFrame::function);
  REQUIRE(frame != frames.end());
  CHECK_THAT(frame->file, has(is_file ? folder / "a b/relative.py" : "<command "));
  const auto file = std::ranges::find(sampled.recording.files, frame->file, &SourceFile::path);
  CHECK_THAT(file->lines.at(frame->line), has("await_line"));
}

TEST_CASE("a script that was edited after its start shows no wrong text", "[python]") {
  const Bridged folder;
  const std::string text =
      "import ctypes\ndef stay():\n  ctypes.CDLL('./libbridge.so').await_line()\nstay()\n";
  const Target target({python3(), folder.write("edited.py", text)}, folder.setting());
  folder.write("edited.py", "# One\n# Two\n" + text);
  const Sampled sampled = sample_settled(target.pid());
  CHECK(frames_in(sampled.samples.back(), "edited.py") == "stay:3 <module>:4");
  CHECK_THAT(notes_of(sampled), has("edited.py has changed"));
  CHECK(std::ranges::find(sampled.recording.files, folder / "edited.py", &SourceFile::path)->lines.empty());
}

namespace {

void check_embedded(const std::string& libraries) {
  const Bridged folder;
  compile(folder,
          fmt::format("gcc -O2 -g @scripts/embed.c -o embed {} {}", python_include_flag(), libraries));
  const std::string text = "import os\ndef stay():\n  print('ready', flush=True); os.read(0, 1)\nstay()\n";
  folder.write("inner.py", text);
  const Target target({folder / "embed", "inner.py"},
                      {folder.path(), {"PYTHONHOME=" + value_of("sys.prefix")}});
  const Sampled sampled = sample_settled(target.pid());
  CHECK_THAT(shown_names(sampled, sampled.samples.back()), has("main > run_script > <module> > stay"));
  CHECK(frames_in(sampled.samples.back(), "inner.py") == "stay:3 <module>:4");
}

}  // namespace

TEST_CASE("a program that embeds Python keeps its own frames", "[python]") {
  check_embedded(
      fmt::format("-L{0} -Wl,-rpath,{0} -lpython{1}", setting_of("LIBDIR"), setting_of("LDVERSION")));
}

TEST_CASE("a program with Python linked in keeps its own frames", "[debian-python]") {
  const std::string exports = GENERATE("-rdynamic", "");
  check_embedded(
      fmt::format("-no-pie {} {}/{} -lm -lz -lexpat", exports, setting_of("LIBPL"), setting_of("LIBRARY")));
}

TEST_CASE("an unknown Python gets native frames and one note", "[debian-python]") {
  const Scratch scratch;
  compile(scratch, "gcc -O1 -rdynamic @scripts/future.c @scripts/bridge.c -o python3.99");
  const Target target({scratch / "python3.99"});
  const Sampled sampled = sample_settled(target.pid());
  CHECK_THAT(shown_names(sampled, sampled.samples.back()),
             has("main > _PyEval_EvalFrameDefault > await_line"));
  CHECK(std::ranges::count_if(sampled.recording.notes, [](const std::string& note) {
          return note.find("Python 3.99") != std::string::npos;
        }) == 1);
}

}  // namespace stackshot::test
