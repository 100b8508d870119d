#include "stackshot/analysis/compare/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <list>
#include <numeric>
#include <random>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/recording/excerpt.hpp"
#include "stackshot/views/html/scale_page.hpp"
#include "stackshot/views/text/compare.hpp"

namespace stackshot::test {
namespace {

/// Whole runs at several sizes, with their fit.
struct Sweep {
  Sweep(const std::vector<double>& sizes, const std::function<Synthetic(double)>& make,
        std::optional<double> at = std::nullopt) {
    std::vector<Measured> sides;
    for (const double size : sizes) {
      Recording& recording = recordings.emplace_back(make(size).build());
      for (Window& window : recording.windows) window.whole_run = true;
      sides.emplace_back(as_shown(analyze(recording)));
    }
    scale.emplace(find_scale(sizes, std::move(sides), at));
  }

  const Growth& of(const std::string& brief) const {
    const auto found = std::ranges::find(scale->growths, brief, [&](const Growth& growth) {
      return name_line(scale->profiles(), scale->lines[growth.line]).brief;
    });
    REQUIRE(found != scale->growths.end());
    return *found;
  }

  std::list<Recording> recordings;
  std::optional<Scale> scale;
};

int whole(double samples) { return static_cast<int>(std::lround(samples)); }

/// A run of 100 instants whose lines take these seconds: one after another, or in turns too quick to follow.
Synthetic sampled(const std::vector<double>& seconds, bool in_turns, std::mt19937& random) {
  std::vector<double> ends(seconds.size());
  std::partial_sum(seconds.begin(), seconds.end(), ends.begin());
  Synthetic app;
  app.window(100 / ends.back()).process("app", 100);
  std::uniform_real_distribution<double> chance;
  for (int instant = 0; instant < 100; ++instant) {
    const double time = (in_turns ? chance(random) : (instant + chance(random)) / 100) * ends.back();
    app.running(1, fmt::format("main@m.cpp:{}", std::ranges::lower_bound(ends, time) - ends.begin() + 1));
  }
  return app;
}

}  // namespace

TEST_CASE("scale finds the small line that takes over at full size", "[compare]") {
  const Sweep sweep(
      {1000, 2000, 4000},
      [](double n) {
        return std::move(
            Synthetic()
                .source("mesh.cpp", 88, "if (a < b) find(\"</code>\");")
                .running(whole(n * 0.38), "main@m.cpp:1 ; solve@s.cpp:5")
                .running(whole(n * n * 2e-5), "main@m.cpp:1 ; solve@s.cpp:6 ; refine@mesh.cpp:88"));
      },
      100000);
  const Growth& quadratic = sweep.of("mesh.cpp:88");
  CHECK(quadratic.power.exponent == Approx(2).margin(0.01));
  CHECK(quadratic.prediction.value().seconds == Approx(20000).epsilon(0.01));
  CHECK(sweep.scale->whole.prediction.value().seconds == Approx(23800).epsilon(0.01));
  const std::string text = scale_text(*sweep.scale, {});
  CHECK(text.starts_with(
      "mesh.cpp:88 grows as n^2.0 (1.8 to 2.2), and would take 84% of the run at n = 100000"));
  CHECK_THAT(text, has("s.cpp:5") && !has("s.cpp:6") && !has("m.cpp:1"));
  CHECK_THAT(scale_html(*sweep.scale, {}), has("<svg") && has("find(&quot;&lt;/code&gt;") && !has("nan"));
}

TEST_CASE("scale says where a power does not fit and where the samples cannot tell", "[compare]") {
  const Sweep sweep({1, 2, 4}, [](double n) {
    return std::move(Synthetic()
                         .running(n < 4 ? 100 : 1600, "cliff@c.cpp:1")
                         .running(n == 2 ? 2 : 1, "rare@r.cpp:1")
                         .running(n == 4 ? 60 : 0, "late@l.cpp:1"));
  });
  CHECK(sweep.of("c.cpp:1").power.fit == Power::Fit::no_power);
  CHECK(sweep.of("c.cpp:1").trend.exponent == Approx(4).margin(0.01));
  CHECK(sweep.of("r.cpp:1").power.fit == Power::Fit::cannot_tell);
  CHECK(sweep.of("l.cpp:1").power.low > 3);
  CHECK_FALSE(sweep.of("l.cpp:1").power.high);
  CHECK_THAT(scale_text(*sweep.scale, {}),
             has("a power does not fit") && has("cannot tell") && has("at least"));
}

TEST_CASE("scale shows the line that more threads do not speed up", "[compare]") {
  const Sweep sweep({1, 2, 8}, [](double n) {
    Synthetic app;
    app.running(whole(800 / n), "work@w.cpp:1").running(100, "main@m.cpp:2");
    for (int thread = 1; thread < n; ++thread) app.thread("worker").running(whole(800 / n), "work@w.cpp:1");
    return app;
  });
  CHECK(sweep.of("w.cpp:1").power.exponent == Approx(-1).margin(0.01));
  CHECK_THAT(scale_sentence(*sweep.scale),
             has("m.cpp:2 does not speed up") && has("50% of the run at n = 8"));
}

TEST_CASE("the intervals of planted powers cover the truth", "[compare]") {
  constexpr int kSweeps = 100;
  const bool in_turns = GENERATE(false, true);
  std::mt19937 random(26);
  std::lognormal_distribution<double> machine(0, 0.05);
  // Over these sizes n log n is the power that joins its ends.
  const std::vector<double> truths = {1, 1 + std::log2(std::log(4000) / std::log(1000)) / 2, 2, 3};
  std::vector<int> covered(truths.size());
  std::vector<int> told(truths.size());
  int predicted = 0;
  for (int count = 0; count < kSweeps; ++count) {
    const std::vector<double> sizes = {1, 2, 4};
    std::list<Recording> recordings;
    std::vector<Measured> sides;
    for (const double n : sizes) {
      const double pace = machine(random);
      Recording& recording = recordings.emplace_back(only_windows(
          sampled({pace * 8 * n, pace * n * std::log(1000 * n), pace * 4 * n * n, pace * 2 * n * n * n},
                  in_turns, random)
              .build(),
          {false, true}));
      recording.windows[0].whole_run = true;
      sides.emplace_back(as_shown(analyze(recording)));
    }
    const Scale scale = find_scale(sizes, std::move(sides), 40);
    for (const Growth& growth : scale.growths) {
      const std::size_t index = scale.sides.back().profile.sites[scale.lines[growth.line].site()].line - 1;
      covered[index] +=
          growth.power.low <= truths[index] && growth.power.high.value_or(99) >= truths[index] ? 1 : 0;
      told[index] += growth.power.fit == Power::Fit::power ? 1 : 0;
      if (index == 3 && growth.prediction)
        predicted += growth.prediction->low <= 128000 && growth.prediction->high >= 128000 ? 1 : 0;
    }
  }
  INFO("in turns: " << in_turns);
  CHECK(std::ranges::min(covered) >= kSweeps * 9 / 10);
  CHECK(std::ranges::min(told) >= kSweeps * 9 / 10);
  CHECK(predicted >= kSweeps * 9 / 10);
}

}  // namespace stackshot::test
