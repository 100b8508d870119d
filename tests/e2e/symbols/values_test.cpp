#include <fmt/format.h>
#include <sys/wait.h>

#include <array>
#include <deque>
#include <map>
#include <regex>
#include <set>

#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/sampled.hpp"
#include "harness/stopped_walker.hpp"
#include "stackshot/runtimes/runtimes.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/symbols/symbolizer.hpp"

namespace stackshot::test {
namespace {

using Names = std::set<std::string>;
const Names kNone;  // To compare with, so that a failure prints the names.

constexpr std::size_t kMostShown = 6;

/// What each argument of the programs built/arguments.* is, by its name.
std::map<std::string, std::string> arguments_for(long k) {
  const auto number = [](long value) { return std::to_string(value); };
  const auto third = static_cast<std::size_t>(k % 3);
  const std::string label = fmt::format("\"n{}\"", k);
  const std::string text = fmt::format("\"{}{}\"", std::string(k % 2 == 1 ? 20 : 0, '.'), k);
  const std::string table = fmt::format("{{shape=({}, 4)}}", k % 3 + 1);
  const std::string column = fmt::format("{{rows={}, cols=1}}", k % 7);
  return {{"k", number(k)},
          {"twice", number(2 * k)},
          {"minus", number(-k)},
          {"huge", std::to_string(-static_cast<unsigned long>(k))},
          {"half", number(k) + ".5"},
          {"quarter", number(k / 4) + std::array{"", ".25", ".5", ".75"}[static_cast<std::size_t>(k % 4)]},
          {"odd", k % 2 == 1 ? "true" : "false"},
          {"colour", std::array{"red", "green", "blue"}[third]},
          {"letter", fmt::format("'{}'", static_cast<char>('a' + k % 26))},
          {"seventh", number(k + 70)},
          {"eighth", number(k + 80)},
          {"word", std::array{R"("none")", R"("say \"one\"\n")", R"("two")"}[third]},
          {"label", label},
          {"heap", label},
          {"padded", label},
          {"null", "0x0"},
          {"pair", fmt::format("{{whole={0}, real={0}.5}}", k)},
          {"flags", fmt::format("{{low={}, negative={}, tag=\"ab\"}}", k % 8, -k)},
          {"forgotten", number(k + 3)},
          {"constant", "42"},
          {"shifted", number(k + 7)},
          {"hop", number(k + 9)},
          {"again", "0"},
          {"complex", fmt::format("({}.5, -1)", k)},
          {"text", text},
          {"view", text},
          {"endless", '"' + std::string(120, 'x') + "\"..."},
          {"items", fmt::format("{{size={}}}", k % 5)},
          {"matrix", fmt::format("{{rows={}, cols=4}}", k % 3 + 1)},
          {"column", column},
          {"mapped", column},
          {"fixed", "{rows=2, cols=3}"},
          {"rows", number(k % 3 + 1)},
          {"explicit", table},
          {"assumed", table},
          {"table", "{shape=(3, 4)}"}};
}

/// A part that is unknown is shown as a question mark.
bool fits(std::string_view value, std::string_view truth) {
  const std::size_t gap = value.find('?');
  if (gap == std::string_view::npos) return value == truth;
  const std::size_t end = truth.find_first_of(",)}", gap);
  return value.substr(0, gap) == truth.substr(0, gap) && end != std::string_view::npos &&
         fits(value.substr(gap + 1), truth.substr(end));
}

struct Verdict {
  std::size_t samples = 0;  // Those that were checked.
  Names right;              // Each argument that was seen whole.
  Names late;
  Names wrong;
};

/// The outermost k is the truth. In a program that runs on, only `heap` changes once it has been passed.
Verdict judge(const Recording& recording, bool ran_on) {
  Verdict verdict;
  for (const Sample& sample : recording.samples) {
    if (!sample.arguments) continue;
    const std::vector<Argument>& arguments = recording.arguments[*sample.arguments];
    std::optional<long> k;
    for (const Argument& one : arguments) {
      if (one.name == "k" && one.value && !(ran_on && one.read_later)) k = parse_integer<long>(*one.value);
    }
    if (!k) continue;
    ++verdict.samples;
    const auto truth = arguments_for(*k);
    for (const Argument& one : arguments) {
      const Frame& frame = recording.frames[recording.stacks[sample.stack].frames[one.level]];
      if (!one.value || !truth.contains(one.name)) continue;
      if (one.read_later) verdict.late.insert(one.name);
      const bool is_first_turn = (one.name == "hop" && one.value == std::to_string(*k + 7)) ||
                                 (one.name == "again" && one.value == "1");
      const Frame& innermost = recording.frames[recording.stacks[sample.stack].frames[0]];
      const bool is_last_turn = one.level == 1 && recording.functions[innermost.function].name == "work";
      const bool may_have_moved = ran_on && one.read_later && one.name == "heap";
      // Too late to be read, a string is given by its address.
      if ((is_first_turn && !is_last_turn) || may_have_moved ||
          (ran_on && one.name != "null" && one.value->starts_with("0x")))
        continue;
      if (one.value == truth.at(one.name)) verdict.right.insert(one.name);
      if (fits(*one.value, truth.at(one.name)) || verdict.wrong.size() == kMostShown) continue;
      verdict.wrong.insert(fmt::format("{} at {:#x}: {}={} for k={}",
                                       recording.functions[frame.function].name, frame.address, one.name,
                                       *one.value, *k));
    }
  }
  return verdict;
}

/// A sample at each of so many instructions in a row.
Recording step_through(const std::string& program, int steps) {
  const Target target({program});
  const auto move = [&](__ptrace_request request) {
    int status = 0;
    REQUIRE((::ptrace(request, target.pid(), 0, 0) == 0 && ::waitpid(target.pid(), &status, __WALL) > 0));
  };
  // By then it has finished saying that it is ready.
  const LiveProcess process = *LiveProcess::open(target.pid());
  const auto run_time = [&] { return std::stoll(process.read("schedstat").value_or("0")); };
  const auto at_first = run_time();
  wait_until("the loop", [&] { return run_time() > at_first + 5'000'000; });
  REQUIRE(::ptrace(PTRACE_SEIZE, target.pid(), 0, 0) == 0);
  move(PTRACE_INTERRUPT);
  StoppedWalker walker(target.pid());
  Symbolizer symbolizer({.source = true, .arguments = true});
  const std::vector<RuntimeFinder> finders = symbolizer.runtime_finders();
  Runtimes runtimes(walker.space(), finders);
  RecordingBuilder builder;
  std::deque<Findings> findings;
  std::vector<Observation> observations;
  while (std::ssize(observations) < steps) {
    move(PTRACE_SINGLESTEP);
    const Snapshot snapshot = walker.snapshot();
    Walk walk = walker.walk(snapshot);
    runtimes.discover(walk, snapshot);
    Findings found = runtimes.read(target.pid(), snapshot, walk);

    const Id stack = symbolizer.add(walk.stack, builder);
    observations.push_back(
        {0, stack, builder.recording().samples.size(), &findings.emplace_back(std::move(found))});
    builder.recording().samples.push_back({.stack = stack});
  }
  builder.recording().threads.emplace_back();
  builder.recording().processes.emplace_back();
  return symbolizer.finish(std::move(builder), observations, {});
}

Names missing(const Names& seen, const std::string& wanted) {
  Names names;
  for (const std::string_view name : split(wanted, ' ')) {
    if (!seen.contains(std::string(name))) names.emplace(name);
  }
  return names;
}

Verdict check_every_instruction(const std::string& build, const std::string& wanted) {
  CAPTURE(build);
  const Scratch scratch;
  compile(scratch, build + " -g -o arguments");
  Verdict verdict = judge(step_through(scratch / "arguments", 900), false);
  CHECK(verdict.samples > 300);
  CHECK(verdict.wrong == kNone);
  CHECK(missing(verdict.right, wanted) == kNone);
  return verdict;
}

constexpr const char* kOfC =
    "k twice minus huge half quarter odd colour letter seventh eighth word label heap null pair forgotten "
    "constant";

}  // namespace

TEST_CASE("no instruction of a C program gives a wrong argument", "[values]") {
  const std::string flags =
      GENERATE("gcc -O0", "gcc -O2", "clang -O0", "clang -O2", "gcc -O2 -gdwarf-4",
               "gcc -O3 -flto -fno-omit-frame-pointer", "clang -O2 -fno-omit-frame-pointer",
               "gcc -O0 -fstack-protector-all -fcf-protection");
  const Verdict verdict = check_every_instruction(
      flags + " @built/arguments.c", std::string(kOfC) + (flags.ends_with("-O0") ? " flags hop" : ""));
  // The stack and the constants are those of the moment.
  CHECK(verdict.late == Names{"heap"});
}

TEST_CASE("no instruction of a C++ program gives a wrong argument", "[values]") {
  const std::string flags = GENERATE("g++ -O2", "clang++ -O0");
  check_every_instruction(flags + " -std=c++17 @built/arguments.cpp",
                          "k half colour pair complex text endless view items matrix column fixed mapped");
}

TEST_CASE("no instruction of a Fortran program gives a wrong argument", "[values]") {
  const std::string flags = GENERATE("-O0", "-O2 -fno-inline", "-O2");
  check_every_instruction(
      "gfortran @built/arguments.f90 " + flags,
      flags == "-O2" ? "k label" : "k twice half quarter odd pair rows label explicit assumed padded");
}

TEST_CASE("arguments are read from split DWARF", "[values]") {
  const std::string flags = std::string(GENERATE("gcc", "clang")) + GENERATE(" -gdwarf-4", " -gdwarf-5");
  const Scratch scratch;
  compile(scratch, flags + " -O2 -g -gsplit-dwarf -c @built/arguments.c");
  check_every_instruction("gcc " + scratch / "arguments.o", "k twice half word label");
}

TEST_CASE("no sample of a running program has a wrong argument", "[values]") {
  const Scratch scratch;
  compile(scratch, std::string(GENERATE("gcc", "clang")) + " -O2 -g @built/arguments.c -o arguments");
  const Target target({scratch / "arguments"});
  const Verdict verdict = judge(sample(target.pid(), {"--args", "-n", "1200", "-r", "1000"}).recording, true);
  CHECK(verdict.samples > 300);
  CHECK(verdict.wrong == kNone);
  CHECK(missing(verdict.right, "k twice word label") == kNone);
  CHECK(verdict.late.size() == verdict.late.count("heap"));
}

}  // namespace stackshot::test
