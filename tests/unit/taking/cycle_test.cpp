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

}  // namespace

TEST_CASE("a short cycle gets the running that the kernel has counted", "[cycle]") {
  const double running = GENERATE(0.2, 0.5, 0.7, 0.95);
  const double found = running * GENERATE(0.0, 0.3, 1.0);
  CAPTURE(running, found);
  CHECK(sampled_running(1ms, running, found) == Approx(running).margin(0.025));
}

TEST_CASE("a long cycle, or one that hardly runs, is never read again", "[cycle]") {
  CHECK(sampled_running(10ms, 0.7, 0) == 0);
  CHECK(sampled_running(1ms, 0.05, 0) == 0);
}

}  // namespace stackshot::test
