#include "stackshot/analysis/compare/diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/views/text/compare.hpp"

namespace stackshot::test {
namespace {

using Lines = std::vector<std::string>;

/// One function, as its lines of source and the samples on each.
Synthetic function_of(const std::vector<std::pair<std::string, int>>& lines) {
  Synthetic app;
  std::uint32_t number = 0;
  for (const auto& [text, samples] : lines) {
    app.source("a.cpp", ++number, text).running(samples, fmt::format("work@a.cpp:{}", number));
  }
  return app;
}

Lines changes_between(const Synthetic& before, const Synthetic& after) {
  const Analysed base(before);
  const Analysed changed(after);
  Lines lines;
  const Diff diff = compare(base.profile, changed.profile);
  for (const Change& change : diff.changes) {
    const auto place = [&](const Analysed& side, const std::vector<Id>& sites) {
      return sites.empty() ? "none" : side.place(sites[0]);
    };
    const Line& line = diff.lines[change.line];
    lines.push_back(fmt::format("{} {} to {} {}{}", place(base, line.sites[0]), change.base_share.hits,
                                place(changed, line.sites[1]), change.new_share.hits,
                                change.is_changed ? " *" : ""));
  }
  return lines;
}

Recording whole_runs(const Synthetic& app) {
  Recording recording = app.build();
  for (Window& window : recording.windows) window.whole_run = true;
  return recording;
}

std::string text_between(const Recording& before, const Recording& after, const TextStyle& style = {}) {
  const auto [base, changed] = analyze_alike(before, after, {});
  return diff_text(compare(base, changed), style);
}

/// Each is a run, with this many tenths of a second in one line and 10 in another.
Recording runs_of(const std::vector<int>& tenths) {
  Synthetic app;
  for (const int& length : tenths) {
    if (&length != tenths.data()) app.window(10).process("app", 100);
    app.running(length, "main@m.cpp:1").running(10, "main@m.cpp:2");
  }
  return whole_runs(app);
}

Judgement judged(const Recording& before, const Recording& after) {
  const auto [base, changed] = analyze_alike(before, after, {});
  return judge(compare(base, changed).slowdown.value(), 0.2);
}

}  // namespace

TEST_CASE("diff follows lines that an edit moved and not their numbers", "[analysis]") {
  CHECK(changes_between(function_of({{"waste()", 60}, {"solve()", 30}, {"log()", 10}}),
                        function_of({{"// new", 0}, {"// new", 0}, {"  solve()", 85}, {"log()", 15}})) ==
        Lines{"a.cpp:1 60 to none 0 *", "a.cpp:2 30 to a.cpp:3 85 *", "a.cpp:3 10 to a.cpp:4 15"});
}

TEST_CASE("diff tells equal lines apart by their neighbours and follows an edited line", "[analysis]") {
  CHECK(changes_between(
            function_of(
                {{"a", 0}, {"step()", 70}, {"b", 0}, {"step()", 20}, {"c", 0}, {"old()", 10}, {"d", 0}}),
            function_of({{"x", 0},
                         {"y", 0},
                         {"a", 0},
                         {"step()", 75},
                         {"b", 0},
                         {"step()", 22},
                         {"c", 0},
                         {"better()", 3},
                         {"d", 0}})) ==
        Lines{"a.cpp:6 10 to a.cpp:8 3", "a.cpp:2 70 to a.cpp:4 75", "a.cpp:4 20 to a.cpp:6 22"});
}

TEST_CASE("diff matches across folders and changed parameters and moved addresses", "[analysis]") {
  Lines lines = changes_between(
      Synthetic().running(50, "f(std::string)@old/a.cpp:4 ; g!libg.so^10 ; h!libg.so"),
      Synthetic().running(50, "f(std::string const&)@new/a.cpp:4 ; g!libg.so^20 ; h!libg.so"));
  std::ranges::sort(lines);
  CHECK(lines ==
        Lines{"a.cpp:4 50 to a.cpp:4 50", "libg.so 50 to libg.so 50", "libg.so+0x10 50 to libg.so+0x20 50"});
}

TEST_CASE("diff follows a lambda that an edit renumbered", "[analysis]") {
  const auto lambda = [](const std::string& name, std::uint32_t line) {
    return std::move(Synthetic()
                         .source("a.cpp", line, "work();")
                         .running(50, fmt::format("f()::{}::operator()() const@a.cpp:{}", name, line)));
  };
  CHECK(changes_between(lambda("$_0", 4), lambda("$_1", 5)) == Lines{"a.cpp:4 50 to a.cpp:5 50"});
  CHECK(changes_between(lambda("{lambda()#1}", 4), lambda("{lambda()#2}", 5)) ==
        Lines{"a.cpp:4 50 to a.cpp:5 50"});
}

TEST_CASE("noise seldom marks any of many sites", "[analysis]") {
  constexpr int kRuns = 200;
  std::mt19937 random(13);
  const auto record = [&] {
    std::vector<std::pair<std::string, int>> lines(25);
    for (int sample = 0; sample < 400; ++sample) ++lines[random() % lines.size()].second;
    for (std::size_t index = 0; index < lines.size(); ++index) lines[index].first = std::to_string(index);
    return function_of(lines);
  };
  int alarms = 0;
  for (int run = 0; run < kRuns; ++run) {
    const Lines changes = changes_between(record(), record());
    alarms +=
        std::ranges::any_of(changes, [](const std::string& line) { return line.ends_with('*'); }) ? 1 : 0;
  }
  CHECK(alarms <= kRuns / 20);
}

TEST_CASE("diff folds the insides of runtimes", "[analysis]") {
  const Analysed base(Synthetic()
                          .running(30, "f@a.cpp:1 ; exp!libm.so.6^1 ; exp_fma!libm.so.6")
                          .running(30, "f@a.cpp:1")
                          .running(40, "g@a.cpp:2"));
  const Analysed changed(Synthetic()
                             .running(40, "f@a.cpp:1")
                             .running(40, "g@a.cpp:2")
                             .running(9, "f@a.cpp:1 ; exp!libm.so.6^1 ; other!libm.so.6"));
  CHECK_THAT(text_between(base.recording, changed.recording), has(" exp\n") && !has("exp_fma"));
  CHECK_THAT(text_between(base.recording, changed.recording, {.unfolded = true}), has("exp_fma"));
}

TEST_CASE("diff shows seconds only for whole runs and bracketed windows", "[analysis]") {
  Recording before = function_of({{"waste()", 60}, {"solve()", 40}}).build();
  Recording after = function_of({{"solve()", 40}}).build();
  const auto text = [&] { return text_between(before, after); };
  before.windows[0].whole_run = true;
  CHECK_THAT(text(), !has("base s") && !has("as fast"));
  after.windows[0].bracketed = true;
  CHECK(text().starts_with(
      "Faster: the new run is 2.50x as fast (10.0 s to 4.00 s). Most of that is a.cpp:1,"));
  CHECK_THAT(text(), has("    6.00    0.00    -6.00*") && has("    4.00    4.00    +0.00 "));
  CHECK(text().find("waste()") < text().find("solve()"));
}

TEST_CASE("diff warns of missed instants and reads nothing into them", "[analysis]") {
  Recording before = function_of({{"first()", 100}, {"second()", 100}}).build();
  Recording after = function_of({{"first()", 100}, {"second()", 20}}).build();
  before.windows[0].whole_run = true;
  after.windows[0] = {.duration = 20, .missed = 80, .whole_run = true};
  const std::string text = text_between(before, after);
  CHECK_THAT(text, has("80 instants missed") && has("1.00x") && !has("*"));

  after.windows[0] = {.duration = 12.4, .missed = 4, .whole_run = true};
  CHECK_THAT(text_between(before, after), has("10.00   10.33"));
}

TEST_CASE("a caller that cut stacks hide is not marked as changed", "[analysis]") {
  const Analysed whole(Synthetic().running(100, "main@m.cpp:1 ; work@w.cpp:1"));
  const Analysed cut(Synthetic()
                         .running(20, "main@m.cpp:1 ; work@w.cpp:1")
                         .ending(80, "work@w.cpp:1", StackEnd::cut, "too large"));
  CHECK_THAT(text_between(whole.recording, cut.recording), !has("*"));
  CHECK_THAT(cut.report(), has("their shares are too low"));
}

TEST_CASE("diff follows each line of a long function whose lines repeat", "[analysis]") {
  std::vector<std::pair<std::string, int>> lines;
  lines.reserve(600);
  for (int line = 0; line < 600; ++line) lines.emplace_back(fmt::format("work({});", line % 100), 1);
  const Analysed base(function_of(lines));
  lines.insert(lines.begin(), 20, {"// new", 0});
  const Analysed changed(function_of(lines));
  const std::vector<Line> matched = match_lines({&base.profile, &changed.profile});
  REQUIRE(matched.size() == 600);
  for (const Line& line : matched)
    REQUIRE(base.profile.source_of(base.profile.sites[line.sites[0].at(0)]) ==
            changed.profile.source_of(changed.profile.sites[line.sites[1].at(0)]));
}

TEST_CASE("diff names the line that changed and not its callers", "[compare]") {
  const auto app = [](int slow) {
    return whole_runs(Synthetic()
                          .running(slow, "main@m.cpp:1 ; solve@s.cpp:1 ; scan@s.cpp:9")
                          .running(100, "main@m.cpp:1 ; solve@s.cpp:2")
                          .running(100, "main@m.cpp:2"));
  };
  const std::string text = text_between(app(300), app(20));
  CHECK_THAT(text, has("Most of that is s.cpp:9, which went from 30.0 s to 2.00 s"));
  CHECK_THAT(text, !has("m.cpp:1") && !has("s.cpp:1 ") && has("s.cpp:2"));
}

TEST_CASE("diff names the one call of a helper that changed", "[compare]") {
  const auto app = [](int query) {
    return whole_runs(
        Synthetic().running(query, "main@m.cpp:7 ; spin@m.cpp:4").running(50, "main@m.cpp:8 ; spin@m.cpp:4"));
  };
  CHECK_THAT(text_between(app(200), app(50)), has("Most of that is m.cpp:7") && !has("m.cpp:4"));
}

TEST_CASE("diff puts a small sure change above a large unsure one", "[compare]") {
  const auto app = [](int small, int large) {
    return whole_runs(
        Synthetic().running(small, "f!libf.so").running(large, "g@g.cpp:1").running(900, "h@h.cpp:1"));
  };
  const std::string text = text_between(app(1, 900), app(26, 930));
  CHECK(text.rfind("libf.so") < text.find("No change that"));
  CHECK(text.find("No change that") < text.find("g.cpp:1"));
}

TEST_CASE("diff matches packaged code by function across versions", "[compare]") {
  const auto app = [](const std::string& library, int sorting, const std::string& shift) {
    Recording recording =
        whole_runs(Synthetic()
                       .running(sorting, fmt::format("run!{0}^{1}10 ; sort!{0}", library, shift))
                       .running(50, fmt::format("run!{0}^{1}20 ; !{0}^{1}300", library, shift)));
    recording.modules[0].build_id = shift;
    return recording;
  };
  const Analysed base(app("libp.so.1.2", 100, "1"));
  const Analysed changed(app("libp.so.1.3", 10, "2"));
  const Diff diff = compare(base.profile, changed.profile);
  REQUIRE(diff.lines.size() == 3);
  for (const Line& line : diff.lines) CHECK((!line.sites[0].empty() && !line.sites[1].empty()));
  CHECK_THAT(diff_sentence(diff), has("Most of that is sort, which went from 10.0 s to 1.00 s"));
  // Only one of the builds has lines.
  CHECK(changes_between(Synthetic().running(30, "f@a.cpp:1").running(20, "f@a.cpp:2"),
                        Synthetic().running(50, "f")) == Lines{"a.cpp:1 50 to app 50"});
}

TEST_CASE("diff gives a parallel job seconds of the wall clock", "[compare]") {
  const auto job = [](int length) {
    Synthetic app;
    app.running(length, "work@w.cpp:1");
    for (int thread = 0; thread < 3; ++thread) app.thread("worker").running(length, "work@w.cpp:1");
    return whole_runs(app);
  };
  CHECK_THAT(text_between(job(100), job(50)), has("w.cpp:1, which went from 10.0 s to 5.00 s"));
}

TEST_CASE("the files of a job's ranks are one run and the same ranks again are another", "[compare]") {
  Synthetic app;
  app.running(1, "main@m.cpp:1");
  for (const int run : {1, 2}) {
    for (const int rank : {0, 1})
      app.window(10, 100 * run + rank).process("app", 200 + rank, rank).running(20 * run, "main@m.cpp:1");
  }
  const Analysed analysed(whole_runs(app));
  const Measured measured(as_shown(analysed.profile));
  CHECK(measured.runs.lengths() == std::vector{0.1, 3.0, 5.0});
  CHECK(measured.seconds_of({0}).at(2) == Approx(5));
}

TEST_CASE("the spread of several runs decides what is noise", "[compare]") {
  CHECK(judged(runs_of({90}), runs_of({109})) == Judgement::within_limit);
  CHECK(judged(runs_of({90}), runs_of({111})) == Judgement::too_slow);
  CHECK(judged(runs_of({90, 95}), runs_of({290})) == Judgement::too_slow);
  CHECK(judged(runs_of({88, 90, 92}), runs_of({110, 115, 117})) == Judgement::too_slow);
  CHECK(judged(runs_of({50, 90, 130}), runs_of({70, 120, 170})) == Judgement::unproven);
  CHECK_THAT(text_between(runs_of({50, 90, 130}), runs_of({70, 120, 170})),
             has("No clear change") && !has("*"));
  // One run with a cold cache neither hides a slowdown nor makes one.
  CHECK(judged(runs_of({290, 88, 90, 92, 91}), runs_of({128, 130, 132})) == Judgement::too_slow);
  CHECK(judged(runs_of({88, 90, 92}), runs_of({290, 88, 90, 92, 91})) == Judgement::within_limit);
  CHECK_THAT(text_between(runs_of({290, 88, 90, 92, 91}), runs_of({90})), has("left out: it took 30.0 s"));
}

TEST_CASE("the guard seldom fails an unchanged program and catches twice its limit", "[compare]") {
  constexpr int kComparisons = 4000;
  // Runs on a side, and the standard deviation of a run's length.
  const auto [runs, noise] = GENERATE(table<int, double>({{1, 0.04}, {3, 0.04}, {5, 0.08}, {10, 0.12}}));
  std::mt19937 random(26);
  const auto failures = [&, runs = runs](double factor, double spread) {
    std::lognormal_distribution<double> length(0, spread);
    int count = 0;
    for (int comparison = 0; comparison < kComparisons; ++comparison) {
      Recording sides[2];
      for (int run = 0; run < 2 * runs; ++run)
        sides[run % 2].windows.push_back(
            {.duration = length(random) * (run % 2 == 1 ? factor : 1), .whole_run = true});
      const Slowdown slowdown =
          find_slowdown(find_runs(analyze(sides[0])).lengths(), find_runs(analyze(sides[1])).lengths());
      count += judge(slowdown, 0.2) == Judgement::too_slow ? 1 : 0;
    }
    return count;
  };
  INFO(runs << " runs");
  CHECK(failures(1, noise) < kComparisons / 100);
  CHECK(failures(1.4, noise) >= kComparisons * 99 / 100);
  if (runs >= 5) CHECK(failures(1, 0.3) < kComparisons / 100);
}

}  // namespace stackshot::test
