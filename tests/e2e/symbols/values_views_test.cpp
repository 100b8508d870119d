// --args as a user meets it: on waiting threads, in cores beside gdb, and on the first screen.

#include <fmt/format.h>

#include <map>
#include <regex>

#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/symbols.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

using Values = std::map<std::pair<std::string, std::string>, std::string>;  // By function and name.

void wait_until_asleep(const Child& target) {
  wait_until("the wait", [&] { return thread_states(target.pid()) == "S"; });
}

Values values_in(const Recording& recording) {
  Values values;
  const Sample& sample = recording.samples.at(0);
  for (const Argument& one : recording.arguments.at(sample.arguments.value())) {
    const Frame& frame = recording.frames[recording.stacks[sample.stack].frames[one.level]];
    const std::string& function = recording.functions[frame.function].name;
    values.try_emplace({function.substr(0, function.find('(')), one.name}, one.value.value_or(""));
    CHECK_FALSE(one.read_later);
  }
  return values;
}

/// The numbers, truth values and enumerators in gdb's backtrace.
Values scalars_in(const std::string& backtrace) {
  static const std::regex frame(R"(#\d+ +(?:0x\w+ in )?([\w:]+) \((.*)\) at )");
  static const std::regex scalar(R"((\w+)=(?:@0x\w+: )?(?:\w+::)?\.?(-?\d[\d.]*|[a-z]+|TRUE|FALSE)\.?(,|$))");
  Values values;
  for (const std::string_view text : split_lines(backtrace)) {
    std::smatch call;
    const std::string line(text);
    if (!std::regex_search(line, call, frame)) continue;
    for (std::sregex_iterator one(call[2].first, call[2].second, scalar), end; one != end; ++one) {
      const std::string value = (*one)[2];
      if ((*one)[1].str()[0] != '_')
        values.try_emplace({call[1], (*one)[1]}, value == "TRUE"    ? "true"
                                                 : value == "FALSE" ? "false"
                                                                    : value);
    }
  }
  return values;
}

}  // namespace

TEST_CASE("the scalars that gdb prints from a core are ours", "[values]") {
  const std::string build =
      GENERATE("gcc -O0 @built/arguments.c", "gcc -O2 @built/arguments.c", "clang -O2 @built/arguments.c",
               "gfortran -O2 -fno-inline @built/arguments.f90");
  CAPTURE(build);
  const Scratch scratch;
  compile(scratch, build + " -g -o arguments");
  constexpr int kCores = 7;
  Words gdb = {"gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "arguments"};
  const auto order = [&](const std::string& command) { gdb = gdb + Words{"-ex", command}; };
  for (const char* command :
       {"set print entry-values no", "set width 0", "break work", "break scalars", "run"})
    order(command);
  for (int core = 0; core < kCores; ++core) {
    order(fmt::format("gcore {}.core", core));
    order("continue");
  }
  order("kill");
  for (int core = 0; core < kCores; ++core) {
    order(fmt::format("core-file {}.core", core));
    order("echo \\f");
    order("backtrace");
    order("echo \\f");
  }
  const std::string printed = run_ok(gdb, {scratch.path()});

  std::size_t theirs = 0, ours = 0;
  std::string lacking;
  for (std::size_t core = 0; core < kCores; ++core) {
    run_ok(stackshot({"dump", "--args", "--core", fmt::format("{}.core", core), "-o", "a.shot"}),
           {scratch.path()});
    const Values values = values_in(read_samples(scratch / "a.shot").recording);
    for (const auto& [key, value] : scalars_in(std::string(split(printed, '\f').at(2 * core + 1)))) {
      // gdb also makes up frames for functions that have jumped away.
      const auto found = values.find(key);
      if (found == values.end() && (key.first == "jumper" || key.first == "pong")) continue;
      ++theirs;
      if (found == values.end() || found->second.empty()) {
        lacking += fmt::format("core {}: {} in {}\n", core, key.second, key.first);
        continue;
      }
      ++ours;
      CAPTURE(core, key.first, key.second);
      CHECK(found->second == value);
    }
  }
  WARN(fmt::format("{}: {} of gdb's {}\n{}", build, ours, theirs, lacking));
  CHECK(theirs >= 10);
  CHECK(ours * 10 >= theirs * 9);
}

TEST_CASE("a waiting thread's arguments are kept only when asked for and are marked where read later",
          "[values]") {
  const Scratch scratch;
  compile(scratch, std::string(GENERATE("gcc -O2", "clang -O0")) + " -g @built/waiter.c -o waiter");
  Target target({scratch / "waiter", "3"});
  wait_until_asleep(target);
  const auto secret_now = [&] {
    const Recording recording = sample(target.pid(), {"--args", "-n", "2", "-r", "100"}).recording;
    const std::vector<Argument>& all = recording.arguments.at(recording.samples.back().arguments.value());
    REQUIRE(all.size() == 4 * 2 + 2);
    CHECK(all[4].value == "2");
    CHECK_FALSE(all[4].read_later);
    return all[5];
  };
  // Bytes that are no text may be those of freed memory.
  CHECK(secret_now().value.value_or("").starts_with("0x"));
  target.send_line();
  target.expect_line("ready");
  wait_until_asleep(target);
  const Argument secret = secret_now();
  CHECK(secret.value == "\"hunter2\"");
  CHECK(secret.read_later);

  run_ok(stackshot({"-q", "-n", "1", "--no-source", "-p", target.pid_text(), "-o", scratch / "a.shot"}));
  CHECK_THAT(contents_of(scratch / "a.shot"), !has("hunter2"));
  CHECK_THAT(run_ok(stackshot({"dump", "--args", "--all", "--no-source", "-p", target.pid_text()})),
             has("hunter2"));
}

TEST_CASE("a deep stack keeps the arguments of its innermost frames", "[values]") {
  const Scratch scratch;
  compile(scratch, "gcc -O0 -g @built/waiter.c -o waiter");
  const Target target({scratch / "waiter", "20000"});
  wait_until_asleep(target);
  const Recording recording = sample(target.pid(), {"--args", "-n", "1"}).recording;
  CHECK(recording.arguments.at(0).size() == 2 * 128);
  CHECK(recording.arguments[0][0].value == "0");
}

TEST_CASE("the first screen shows the value that a needless call repeats", "[values]") {
  const auto [compiler, source, value] =
      GENERATE(table<std::string, std::string, std::string>({{"gcc", "prices.c", R"(path="prices.conf")"},
                                                             {"g++", "quadrature.cpp", "n=400"},
                                                             {"gfortran", "smooth.f90", "sigma=12.5"}}));
  const Scratch scratch;
  compile(scratch, fmt::format("{} -O2 -g {} -o case", compiler, source_path("docs/cases/" + source)));
  const std::string screen = run_ok(stackshot({"--args", "--", "./case"}), {scratch.path()});
  INFO(screen);
  CHECK(std::regex_search(screen, std::regex("called with [^\n]*" + value)));
}

}  // namespace stackshot::test
