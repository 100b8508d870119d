#include "stackshot/sampler/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/catch.hpp"
#include "stackshot/analysis/profile/statistics.hpp"

namespace stackshot {
namespace {

/// Runs a schedule on a perfect clock until it is complete, or the window is closed.
Schedule run_until(const WindowRequest& request, double close, std::uint64_t seed, double cost = 0) {
  Schedule schedule(make_plan(request), seed);
  for (double now = 0; schedule.due() && (now = std::max(now, *schedule.due())) < close;) {
    schedule.wake(now, 0);
    if (schedule.due().value_or(INFINITY) > now) continue;
    schedule.taken(now, now + cost, 0);
    now += cost;
  }
  return schedule;
}

}  // namespace

TEST_CASE("each row of the window table gives its plan", "[schedule]") {
  const auto check = [](const WindowRequest& request, std::size_t instants, double rate) {
    const Schedule schedule = run_until(request, 1000, 1);
    CHECK(schedule.held().size() == instants);
    CHECK(schedule.rate() == Approx(rate));
    CHECK(schedule.missed() == 0);
  };
  check({}, 100, 10);
  check({.instants = 7}, 7, 10);
  check({.duration = 2}, 100, 50);
  check({.instants = 30, .duration = 0.3}, 30, 100);
  check({.duration = 0.05}, 50, 1000);
  check({.duration = 2, .open_ended = true}, 100, 50);
  check({.rate = 200}, 100, 200);
  check({.instants = 500, .duration = 1, .rate = 200}, 200, 200);
  check({.instants = 50, .duration = 1, .rate = 200}, 50, 200);
  check({.duration = 3, .rate = 200}, 600, 200);
  check({.rate = 2, .open_ended = true}, 2000, 2);
}

TEST_CASE("a window of unknown length ends with one instant in each equal slot", "[schedule]") {
  std::mt19937 random(1);
  for (unsigned round = 0; round < 400; ++round) {
    const auto wanted = static_cast<std::uint32_t>(2 + random() % 150);
    const double length = 0.3 * std::pow(36'000, std::uniform_real_distribution()(random));  // Up to 3 hours.
    const Schedule schedule = run_until({.instants = wanted, .open_ended = true}, length, round);
    CAPTURE(wanted, length);
    REQUIRE(schedule.held().size() <= wanted);
    REQUIRE(schedule.held().size() >=
            std::min<std::size_t>(wanted / 2, static_cast<std::size_t>(length * 100)));
    REQUIRE(schedule.covered() >= length - 1 / schedule.rate());
    REQUIRE(schedule.missed() == 0);
    for (std::size_t slot = 0; slot < schedule.held().size(); ++slot) {
      REQUIRE(static_cast<std::size_t>(schedule.held()[slot].time * schedule.rate()) == slot);
      REQUIRE(schedule.held()[slot].weight == Approx(1 / schedule.rate()));
    }
  }
}

TEST_CASE("the interval covers the true share in plain and thinned windows", "[schedule]") {
  const bool thinned = GENERATE(false, true);
  // Work that repeats with the sampler's own period, far faster, and far slower.
  const double period = GENERATE(0.1, 0.0013, 2.7);
  constexpr unsigned kRuns = 2000;
  std::mt19937 random(2);
  unsigned covered = 0;
  for (unsigned run = 0; run < kRuns; ++run) {
    const double part = std::uniform_real_distribution(0.03, 0.97)(random);
    const double length =
        thinned ? period * std::ceil(std::uniform_real_distribution(1.0, 300.0)(random) / period) : 10.8;
    const WindowRequest request =
        thinned ? WindowRequest{.open_ended = true} : WindowRequest{.duration = length};
    const Schedule schedule = run_until(request, length, run);
    const auto hits = std::ranges::count_if(
        schedule.held(), [&](const auto& tick) { return std::fmod(tick.time, period) < part * period; });
    const auto instants = static_cast<double>(schedule.held().size());
    const Interval interval = wilson_interval(static_cast<double>(hits) / instants, instants);
    covered += interval.low <= part && part <= interval.high ? 1 : 0;
  }
  CHECK(covered >= kRuns * 93 / 100);
}

TEST_CASE("slots that pass unseen are missed and a late instant is marked", "[schedule]") {
  Schedule schedule(make_plan({.duration = 10}), 1);
  const double late = *schedule.due() + 0.08;
  schedule.wake(late, 0);
  schedule.taken(late, late, 0);
  CHECK(schedule.held().at(0).late);
  CHECK(schedule.missed() == 0);

  schedule.wake(5.0001, 0);
  CHECK(schedule.missed() == 49);
  CHECK(*schedule.due() > 5.0001);
  schedule.wake(60, 0);
  CHECK_FALSE(schedule.due());
  CHECK(schedule.missed() == 99);
}

TEST_CASE("a long call keeps its share although each reading in it waits for its end", "[schedule]") {
  // Either the stop waits for the call, or we wait for the processor that the call holds.
  const bool is_queued = GENERATE(false, true);
  const WindowRequest request = GENERATE(WindowRequest{.duration = 60, .rate = 100},
                                         WindowRequest{.instants = 4000, .open_ended = true});
  constexpr double kCycle = 0.1037, kCall = 0.06;
  Schedule schedule(make_plan(request), 3);
  std::set<std::uint64_t> in_call;
  while (schedule.due().value_or(INFINITY) < 60) {
    const double due = *schedule.due();
    const double rest = std::max(kCall - std::fmod(due, kCycle), 0.0);
    const double began = is_queued ? due + rest : due;
    schedule.wake(began, began - due);
    const std::uint64_t slot = schedule.taken(began, due + rest, is_queued ? 0 : rest);
    if (rest > 0) in_call.insert(slot);
  }
  double seconds = 0;
  for (const Schedule::Tick& tick : schedule.held())
    seconds += in_call.contains(tick.instant) ? tick.weight : 0;
  CHECK(seconds / schedule.covered() == Approx(kCall / kCycle).margin(0.02));
  CHECK(schedule.missed() == 0);
  CHECK_FALSE(schedule.slowed());
  CHECK(schedule.instants() < schedule.held().size());
}

TEST_CASE("a counted window that misses everything still ends", "[schedule]") {
  Schedule schedule(make_plan({}), 1);
  while (schedule.due()) schedule.miss();
  CHECK(schedule.covered() == Approx(30));
}

TEST_CASE("the rate is lowered where an instant costs more than its slot", "[schedule]") {
  const bool open_ended = GENERATE(false, true);
  const Schedule schedule =
      run_until(open_ended ? WindowRequest{.open_ended = true} : WindowRequest{.duration = 2}, 2, 1, 0.03);
  CHECK(schedule.slowed());
  CHECK(schedule.rate() == Approx(12.5));
  CHECK(schedule.held().back().weight == Approx(0.08));
  CHECK_FALSE(run_until({}, 100, 1, 0.03).slowed());
}

TEST_CASE("a fixed rate comes back once the load has passed", "[schedule]") {
  Schedule schedule(make_plan({.rate = 100}), 1);
  while (const auto due = schedule.due())
    schedule.taken(*due, *due + (schedule.held().size() < 3 ? 0.05 : 0), 0);
  CHECK(schedule.slowed());
  CHECK(schedule.rate() == Approx(100));
}

TEST_CASE("a sliding window forgets its oldest instants", "[schedule]") {
  Schedule schedule = run_until({.rate = 10, .open_ended = true}, 5, 1);
  schedule.forget_all_but(20);
  CHECK(schedule.held().size() == 20);
  CHECK(schedule.start() == Approx(3));
  CHECK(schedule.missed() == 0);
}

}  // namespace stackshot
