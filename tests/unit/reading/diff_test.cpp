#include "stackshot/analysis/query/diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/views/text/text.hpp"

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
  for (const Change& change : compare(base.profile, changed.profile)) {
    lines.push_back(fmt::format("{} {} to {} {}{}", change.base_site ? base.place(*change.base_site) : "none",
                                change.before.hits,
                                change.new_site ? changed.place(*change.new_site) : "none", change.after.hits,
                                change.significant ? " *" : ""));
  }
  return lines;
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
  CHECK(changes_between(
            Synthetic().running(50, "f(std::string)@old/a.cpp:4 ; g!libg.so^10 ; h!libg.so"),
            Synthetic().running(50, "f(std::string const&)@new/a.cpp:4 ; g!libg.so^20 ; h!libg.so")) ==
        Lines{"a.cpp:4 50 to a.cpp:4 50", "libg.so+0x10 50 to libg.so+0x20 50", "libg.so 50 to libg.so 50"});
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
  CHECK_THAT(diff_text(base.profile, changed.profile, {}), has(" exp\n") && !has("exp_fma"));
  CHECK_THAT(diff_text(base.profile, changed.profile, {.unfolded = true}), has("exp_fma"));
}

TEST_CASE("diff shows seconds only for two whole runs", "[analysis]") {
  Recording before = function_of({{"waste()", 60}, {"solve()", 40}}).build();
  Recording after = function_of({{"solve()", 40}}).build();
  const auto text = [&] { return diff_text(Analysed(before).profile, Analysed(after).profile, {}); };
  before.windows[0].whole_run = true;
  CHECK_THAT(text(), !has("base s") && !has("as fast"));
  after.windows[0].whole_run = true;
  CHECK_THAT(text(), has("2.50x as fast"));
  CHECK_THAT(text(), has("   60%    0%    -60*      6.00    0.00  a.cpp:1 work  waste()"));
}

TEST_CASE("diff warns of missed instants and reads nothing into them", "[analysis]") {
  Recording before = function_of({{"first()", 100}, {"second()", 100}}).build();
  Recording after = function_of({{"first()", 100}, {"second()", 20}}).build();
  before.windows[0].whole_run = true;
  after.windows[0] = {.duration = 20, .missed = 80, .whole_run = true};
  const std::string text = diff_text(Analysed(before).profile, Analysed(after).profile, {});
  CHECK_THAT(text, has("80 instants missed") && has("1.00x") && !has("base s") && !has("*"));

  after.windows[0] = {.duration = 12.4, .missed = 4, .whole_run = true};
  CHECK_THAT(diff_text(Analysed(before).profile, Analysed(after).profile, {}), has("10.00   10.33"));
}

TEST_CASE("a caller that cut stacks hide is not marked as changed", "[analysis]") {
  const Analysed whole(Synthetic().running(100, "main@m.cpp:1 ; work@w.cpp:1"));
  const Analysed cut(Synthetic()
                         .running(20, "main@m.cpp:1 ; work@w.cpp:1")
                         .ending(80, "work@w.cpp:1", StackEnd::cut, "too large"));
  CHECK_THAT(diff_text(whole.profile, cut.profile, {}), has("m.cpp:1") && !has("*"));
  CHECK_THAT(cut.report(), has("their shares are too low"));
}

TEST_CASE("diff follows each line of a long function whose lines repeat", "[analysis]") {
  std::vector<std::pair<std::string, int>> lines;
  lines.reserve(600);
  for (int line = 0; line < 600; ++line) lines.emplace_back(fmt::format("work({});", line % 100), 1);
  const Analysed base(function_of(lines));
  lines.insert(lines.begin(), 20, {"// new", 0});
  const Analysed changed(function_of(lines));
  const std::vector<Change> changes = compare(base.profile, changed.profile);
  REQUIRE(changes.size() == 600);
  for (const Change& change : changes)
    REQUIRE(base.profile.source_of(base.profile.sites[*change.base_site]) ==
            changed.profile.source_of(changed.profile.sites[*change.new_site]));
}

}  // namespace stackshot::test
