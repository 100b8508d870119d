// Computing against each kind of activity. The benchmark has every combination, at 4,000 samples.

#include <algorithm>

#include "harness/catch.hpp"
#include "harness/mixture.hpp"
#include "harness/sampled.hpp"

namespace stackshot::test {

namespace {

void check_near_truth(const MixtureShares& shares) {
  CHECK(shares.computing.sampled == Approx(shares.computing.truth).margin(0.1));
  CHECK(shares.activity.sampled == Approx(shares.activity.truth).margin(0.1));
}

/// Each activity is tried in each language, and the users take turns.
void check_shares(const Words& activities, const Words& options) {
  const std::size_t row = GENERATE_REF(range(std::size_t{0}, activities.size() * kMixtureLanguages.size()));
  const std::string& activity = activities[row / kMixtureLanguages.size()];
  const std::string& language = kMixtureLanguages[row % kMixtureLanguages.size()];
  const std::string& user = kSamplingUsers[row % kSamplingUsers.size()];
  CAPTURE(activity, language, user);
  check_near_truth(sample_mixture(activity, language, user, options));
}

const auto kFirstShortCycle = std::ranges::find(kActivities, "fsync");

}  // namespace

// With 500 samples a share's standard error is 2 points.
TEST_CASE("each share is what the target's own clock says", "[shares][paced]") {
  check_shares({kActivities.begin(), kFirstShortCycle}, {"-n", "500", "-r", "1000"});
}

// Our own waking moves these the most where it finds a processor idle between two turns.
TEST_CASE("so is the share of each short cycle", "[shares][paced][alone]") {
  check_shares({kFirstShortCycle, kActivities.end()}, {"-n", "3000", "-r", "1000"});
}

// At 1000 Hz we are never away for long enough to wake beside the server's client.
TEST_CASE("so is a server's at the rate of a launch", "[shares][paced][alone]") {
  check_shares({"server", "stream"}, {"-n", "600", "-r", "100"});
}

TEST_CASE("a call that is made every microsecond gets only its own time", "[shares][paced][alone]") {
  check_near_truth(sample_mixture("dense-calls", "C", "user", {"-n", "600", "-r", "100"}));
}

// With a thread of a batch policy queued behind it, the scheduler does not give us its processor.
TEST_CASE("a thread that runs on when we wake beside it keeps its share", "[shares][paced][alone]") {
  Target target({target_path("herd")});
  const Sampled sampled = sample(target.pid(), {"-n", "2000", "-r", "200"});
  const std::string said = target.verdict();
  CHECK(part_of(sampled.of_thread("taker"), [](const SeenSample& one) { return one.has("spin_for"); }) ==
        Approx(std::stod(said.substr(said.rfind(' ')))).margin(0.1));
}

}  // namespace stackshot::test
