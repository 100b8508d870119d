// Python as people run it, with nothing but its own library.

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <numeric>
#include <set>
#include <sstream>

#include "harness/catch.hpp"
#include "harness/cores.hpp"
#include "harness/json_output.hpp"
#include "harness/scripts.hpp"
#include "stackshot/analysis/diagnosis/repeats.hpp"
#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/support/pattern.hpp"

namespace stackshot::test {

TEST_CASE("a script with a relative path never has another file's text", "[python]") {
  // Each file has lines of the same lengths. A twin has the same names too, so that nothing tells it apart.
  const auto job = [](const std::string& name, int number) {
    return fmt::format(
        "import ctypes, os\nbridge = ctypes.CDLL('./libbridge.so'); os.chdir('data')\n{} = {}; "
        "bridge.await_line()\n",
        name, number);
  };
  const std::string other = GENERATE("other", "total");
  const std::string launcher = GENERATE("runpy", "cProfile");
  const bool knows_start = GENERATE(true, false);
  if (other == "total" && !knows_start) return;
  INFO(other << " under " << launcher << (knows_start ? " with" : " without") << " $PWD");
  const Bridged folder;
  folder.write("job.py", job("total", 1));
  folder.write("data/job.py", job(other, 2));
  Setting setting = folder.setting();
  setting.environment.push_back("PWD=" + (knows_start ? folder.path() : "/"));
  const Target target(launcher == "runpy" ? Words{python3(), "-c", "import runpy; runpy.run_path('job.py')"}
                                          : Words{python3(), "-m", "cProfile", "job.py"},
                      setting);
  const Sampled sampled = sample_settled(target.pid());
  const std::string text = source_in(sampled, sampled.samples.back(), "job.py");
  // Later releases of cProfile make the path absolute.
  const bool may_be_unknown = other == "total" || !knows_start;
  CHECK((text == "total = 1; bridge.await_line()" || (may_be_unknown && text.empty())));
}

TEST_CASE("a Python that starts other programs is not called unknown", "[python]") {
  const Target target(
      {python3(), "-c",
       "import subprocess\nprint('ready', flush=True)\nwhile True: subprocess.run(['true'])"});
  const Sampled sampled = sample(target.pid(), {"--children", "-n", "300", "-r", "1000"});
  CHECK(!sampled.with("subprocess.run").empty());
  CHECK_THAT(notes_of(sampled), !has("not known"));
}

TEST_CASE("PyPy gets a note, and no advice to build with -g", "[debian-python]") {
  const Scratch scratch;
  const Target target(
      {"pypy3", "-c", "print('ready', flush=True)\nwhile True: sum(i % 7 for i in range(9999))"});
  run_ok(
      stackshot({"record", "-q", "-n", "5", "-r", "20", "-o", scratch / "a.shot", "-p", target.pid_text()}));
  CHECK_THAT(run_ok(stackshot({"report", scratch / "a.shot"})), has("is PyPy") && !has(" -g"));
}

TEST_CASE("Python frames far beyond a cut are shown, live and in a core", "[python]") {
  SKIP_WITHOUT_CORES();
  const Bridged folder;
  Target target(with_cores(python_way("deep_cut")), folder.setting());
  const Sampled live = sample_settled(target.pid());
  target.signal(SIGABRT);
  target.finish();
  for (const Sampled& sampled : {live, dumped({"--core", core_in(folder)})}) {
    CHECK(sampled.samples.back().end == StackEnd::cut);
    CHECK_THAT(shown_names(sampled, sampled.samples.back()),
               has("<module> > deep_cut > <lambda> > [unknown"));
  }
}

TEST_CASE("Python's collector has the share that it measures itself", "[python][paced]") {
  const Bridged folder;
  Target target(python_way("collect"), folder.setting());
  const auto seconds = [&] {
    target.signal(SIGUSR1);
    std::pair<double, double> collecting_and_all;
    std::istringstream(target.read_line()) >> collecting_and_all.first >> collecting_and_all.second;
    return collecting_and_all;
  };
  const auto before = seconds();
  const Sampled sampled = sample(target.pid(), {"-n", "600", "-r", "500"});
  const auto after = seconds();
  const double share = (after.first - before.first) / (after.second - before.second);
  CHECK(share > 0.15);
  CHECK(std::abs(sampled.share_of(std::string(kGarbageCollector)) - share) < 0.1);
}

TEST_CASE("a finalizer lies inside Python's collector, and other threads do not", "[python]") {
  const Bridged folder;
  const Target target(python_way("finalize"), folder.setting());
  const Sampled sampled = sample(target.pid(), {"-n", "100", "-r", "500"});
  const auto collecting = sampled.with(std::string(kGarbageCollector));
  REQUIRE(!collecting.empty());
  const std::string names = shown_names(sampled, collecting.back());
  INFO(names);
  CHECK(Pattern(R"(finalize > <garbage collector> > (Cycle\.)?__del__ > .*await_line)").matches(names));
  CHECK(sampled.with("bystander").size() > 50);
  CHECK(std::ranges::none_of(collecting, [](const SeenSample& one) { return one.has("bystander"); }));
}

TEST_CASE("Python's threads have their names, live and in a core", "[python]") {
  SKIP_WITHOUT_CORES();
  const Bridged folder;
  Target target(with_cores(python_way("named_threads")), folder.setting());
  const std::string shot = folder / "a.shot";
  run_ok(stackshot({"record", "-q", "-n", "5", "-r", "100", "-o", shot, "-p", target.pid_text()}));
  target.signal(SIGABRT);
  target.finish();
  for (const Sampled& sampled : {read_samples(shot), dumped({"--core", core_in(folder)})}) {
    std::set<std::string> names;
    for (const Thread& thread : sampled.recording.threads) names.insert(thread.name);
    CHECK(names == std::set<std::string>{"python3", "a reader with a long näme", "renamed", "pool_0"});
  }
  CHECK_THAT(run_ok(stackshot({"report", "--idle", "--by", "thread", shot})), has("pool_0"));
  CHECK_THAT(run_ok(stackshot({"samples", "--idle", "--thread", "renamed", shot})),
             has("stay") && !has("await_line") && !has("pool_0"));
  CHECK_THAT(run_ok(stackshot({"samples", "--idle", "--thread", "MainThread", shot})),
             has("await_line") && !has("renamed"));
}

TEST_CASE("a Python function has its arguments, with --args alone", "[python]") {
  SKIP_WITHOUT_CORES();
  const Bridged folder;
  Target target(with_cores(python_way("values")), folder.setting());
  CHECK(sample_settled(target.pid()).recording.arguments.empty());
  const Sampled live = sample(target.pid(), {"--args", "-n", "20", "-r", "200"});
  target.signal(SIGABRT);
  target.finish();
  for (const Sampled& sampled : {live, dumped({"--args", "--core", core_in(folder)})}) {
    const SeenSample& last = sampled.samples.back();
    const std::string scalars = arguments_of(sampled, last, "scalars");
    CHECK_THAT(scalars, has("path='rates.csv' count=1099511627776 low=-5 huge=<int at 0x"));
    CHECK_THAT(scalars, has(fmt::format("rate=0.25 whole=3.0 wave=(1-2j) flag=True nothing=None long='{}'... "
                                        "file=Path('data/rates.csv')",
                                        std::string(120, 'x'))));
    CHECK(arguments_of(sampled, last, "containers") ==
          "rows=list{len=3} empty=tuple{len=0} table=dict{len=1} seen=set{len=2} data=bytes{len=4} "
          "ordered=OrderedDict{len=1} kind=<class Solver>");
    CHECK_THAT(arguments_of(sampled, last, "step"),
               has("self=<Solver at 0x") &&
                   has(R"(captured='it\'s größe\n' gone=? only=7 rest=tuple{len=2} more=dict{len=1})"));
  }
}

TEST_CASE("a Python loop's calls are proven to be many, and one long call is not", "[python]") {
  const bool is_many = GENERATE(true, false);
  const Bridged folder;
  const Target target(python_way(is_many ? "many_calls" : "one_call"), folder.setting());
  const Sampled sampled = sample(target.pid(), {"-n", "40", "-r", "100"});
  const Profile profile = analyze(sampled.recording, {});
  const auto nap =
      std::ranges::find(profile.sites, "nap", [&](const Site& site) { return profile.name_of(site); });
  REQUIRE(nap != profile.sites.end());
  std::vector<Id> samples(sampled.samples.size());
  std::iota(samples.begin(), samples.end(), 0);
  const auto repeated =
      repeats_of(profile, samples, static_cast<Id>(nap - profile.sites.begin())).repeated_at;
  REQUIRE(repeated);
  CHECK(profile.name_of(profile.sites[*repeated]) == (is_many ? "<module>" : "<genexpr>"));
}

TEST_CASE("a function of Python's library has its line and text, built in or not", "[python]") {
  const Bridged folder;
  const Target target(python_way("frozen"), folder.setting());
  const Sampled sampled = sample_settled(target.pid());
  CHECK(sampled.samples.back().has("posixpath.join"));
  CHECK_THAT(source_in(sampled, sampled.samples.back(), "posixpath.py"), has("os.fspath(a)"));
}

}  // namespace stackshot::test
