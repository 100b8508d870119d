#include "stackshot/sampler/cycle.hpp"

#include <random>

#include "harness/catch.hpp"

namespace stackshot::test {
namespace {

using namespace std::chrono_literals;

/// The part of 2,000 samples that show running, where a first reading finds it with the chance `found`.
double sampled_running(Duration length, double running, double found) {
  constexpr int kInstants = 2000;
  constexpr Duration kBetween = 100ms;
  std::mt19937 random(22);
  Cycle cycle;
  ThreadCounters counts;
  int samples = 0;
  for (int instant = 1; instant <= kInstants; ++instant) {
    counts.running += std::chrono::duration_cast<Duration>(kBetween * running);
    counts.turns += static_cast<std::uint64_t>(kBetween / length);
    cycle.advance(Time(kBetween * instant), counts);
    if (!std::bernoulli_distribution(found)(random) && !cycle.is_owed_running()) continue;
    cycle.note_running();
    ++samples;
  }
  return double(samples) / kInstants;
}

/// After two instants of a thread that is ready to run for a part of each cycle.
Cycle measured(Duration length, double running) {
  constexpr Duration kBetween = 100ms;
  Cycle cycle;
  cycle.advance(Time(kBetween), ThreadCounters());
  ThreadCounters counts;
  counts.running = std::chrono::duration_cast<Duration>(kBetween * running);
  counts.turns = static_cast<std::uint64_t>(kBetween / length);
  cycle.advance(Time(2 * kBetween), counts);
  return cycle;
}

/// After 200 instants of a thread that never waits, of which a stop finds the part `found` in a call.
Cycle stopped_in_calls(double in_kernel, double found) {
  constexpr Duration kBetween = 100ms;
  std::mt19937 random(22);
  Cycle cycle;
  ThreadCounters counts;
  for (int instant = 1; instant <= 200; ++instant) {
    counts.running += kBetween;
    counts.kernel += std::chrono::duration_cast<Duration>(kBetween * in_kernel);
    cycle.advance(Time(kBetween * instant), counts);
    cycle.note_stop(std::bernoulli_distribution(found)(random));
  }
  return cycle;
}

}  // namespace

TEST_CASE("a cycle gets the running that the kernel has counted", "[cycle]") {
  const Duration length = GENERATE(1ms, 10ms);
  const double running = GENERATE(0.2, 0.5, 0.7, 0.95);
  const double found = running * GENERATE(0.0, 0.3, 1.0);
  CAPTURE(length.count(), running, found);
  CHECK(sampled_running(length, running, found) == Approx(running).margin(0.025));
}

TEST_CASE("running in a call that is found as its wait is not made up for outside it", "[cycle]") {
  constexpr int kInstants = 4000;
  constexpr double kComputing = 0.5;
  constexpr double kInKernel = 0.2;
  constexpr Duration kKernelTick = 10ms;
  const Duration between = GENERATE(1ms, 10ms, 100ms);
  const double found = kComputing * GENERATE(0.6, 1.0);
  const double queued = GENERATE(0.0, 0.25);
  CAPTURE(between.count(), found, queued);
  std::mt19937 random(22);
  Cycle cycle;
  int computing = 0;
  for (int instant = 1; instant <= kInstants; ++instant) {
    const Duration passed = between * instant;
    const auto part = [&](double of) { return std::chrono::duration_cast<Duration>(passed * of); };
    cycle.advance(Time(passed),
                  ThreadCounters{.kernel = part(kInKernel) / kKernelTick * kKernelTick,
                                 .queued = part(queued),
                                 .running = part(kComputing + kInKernel),
                                 .turns = static_cast<std::uint64_t>(passed / 1ms)},
                  /*our_work=*/part(0.01));
    if (!std::bernoulli_distribution(found)(random) && !cycle.is_owed_running()) continue;
    cycle.note_running();
    ++computing;
  }
  CHECK(double(computing) / kInstants == Approx(kComputing).margin(0.025));
}

TEST_CASE("running is owed again once its sample has been replaced", "[cycle]") {
  Cycle cycle = measured(1ms, 1.0);
  REQUIRE(cycle.is_owed_running());
  cycle.note_running();
  CHECK_FALSE(cycle.is_owed_running());
  cycle.forget_sample();
  CHECK(cycle.is_owed_running());
}

TEST_CASE("a thread that hardly runs is never read again", "[cycle]") {
  CHECK(sampled_running(1ms, 0.05, 0) == 0);
  CHECK_FALSE(measured(1ms, 0.05).is_easily_moved());
}

TEST_CASE("a long cycle is easily moved only once we have held it up", "[cycle]") {
  CHECK(measured(1ms, 0.5).is_easily_moved());
  Cycle cycle = measured(10ms, 0.5);
  CHECK_FALSE(cycle.is_easily_moved());
  cycle.note_moved();
  CHECK(cycle.is_easily_moved());
  CHECK_FALSE(cycle.is_short());
}

TEST_CASE("a thread is easily moved once stops land in its calls more than they take", "[cycle]") {
  const double in_kernel = GENERATE(0.0, 0.04, 0.5);
  CAPTURE(in_kernel);
  CHECK_FALSE(stopped_in_calls(in_kernel, in_kernel).is_easily_moved());
  CHECK(stopped_in_calls(in_kernel, in_kernel + 0.2).is_easily_moved());
}

TEST_CASE("a thread keeps its processor only where it runs on more often than chance explains", "[cycle]") {
  const auto keeps = [](int held, int ran_on) {
    Cycle cycle;
    for (; held > 0; --held) cycle.note_held();
    for (; ran_on > 0; --ran_on) cycle.note_ran_on();
    return cycle.keeps_its_processor();
  };
  CHECK(keeps(3, 12));
  CHECK_FALSE(keeps(0, 3));
  CHECK_FALSE(keeps(100, 110));
}

}  // namespace stackshot::test
