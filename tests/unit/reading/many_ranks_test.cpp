// Among many ranks, some are far from the rest by chance alone.

#include <functional>
#include <random>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/recording/excerpt.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/recording/merge.hpp"

namespace stackshot::test {
namespace {

/// Each rank computes for its part of the time, as 100 random instants see it, and otherwise waits.
Recording noisy_job(int ranks, const std::function<double(int rank)>& part) {
  std::mt19937 random(static_cast<unsigned>(ranks));
  Synthetic job;
  for (int rank = 0; rank < ranks; ++rank) {
    int hits = 0;
    for (int instant = 0; instant < 100; ++instant)
      hits += double(random() % 1000) < 1000 * part(rank) ? 1 : 0;
    job.window(10).process("sim", 10 + rank, rank);
    job.running(hits, "main@m.cpp:1").running(100 - hits, "main@m.cpp:2 ; MPI_Barrier!libmpi.so");
  }
  return job.build();
}

struct Computing {
  explicit Computing(Recording recording) : job(std::move(recording)) {
    const Row row = job.row("m.cpp:1");
    spread = spread_over_ranks(job.profile, row.traces).value();
    wall = by_wall_clock(job.profile).share_of_samples(job.profile.samples_of(row.traces)).value;
  }

  Analysed job;
  Spread spread;
  double wall = 0;
};

}  // namespace

TEST_CASE("many equal ranks are not said to differ", "[many-ranks]") {
  const double part = GENERATE(0.02, 0.3, 0.9);
  const Computing line(noisy_job(GENERATE(40, 300), [&](int) { return part; }));
  CHECK(line.spread.most > line.spread.least + 0.03);
  CHECK(line.spread.outliers == 0);
  CHECK(!line.spread.is_uneven);
  CHECK(line.wall == Approx(part).margin(0.025));
  CHECK_THAT(line.job.report(), has("as sampling alone could give"));
}

TEST_CASE("one straggler among many ranks stands out and sets the pace", "[many-ranks]") {
  const double others = GENERATE(0.0, 0.3);
  const Computing line(noisy_job(1000, [&](int rank) { return rank == 777 ? 0.95 : others; }));
  CHECK(line.spread.outliers == 1);
  CHECK(line.spread.most_rank == 777);
  CHECK(line.spread.high < others + 0.1);
  CHECK(line.wall == Approx(0.95).margin(0.07));
  CHECK_THAT(line.job.report(), has("1 rank stands out"));
}

TEST_CASE("two kinds of ranks are uneven and the busier kind sets the pace", "[many-ranks]") {
  const Computing near(noisy_job(400, [](int rank) { return rank % 2 == 0 ? 0.46 : 0.54; }));
  CHECK(near.spread.is_uneven);
  CHECK(near.spread.outliers == 0);
  const Computing far(noisy_job(400, [](int rank) { return rank % 2 == 0 ? 0.2 : 0.6; }));
  CHECK(far.wall == Approx(0.6).margin(0.02));
  CHECK(far.spread.low == Approx(0.15).margin(0.02));
  CHECK(far.spread.high == Approx(0.66).margin(0.02));
}

TEST_CASE("ranks that are lost here and there do not fill the header", "[many-ranks]") {
  Synthetic job;
  for (int rank = 0; rank < 600; rank += 2) job.window(10).process("sim", 10 + rank, rank).running(1, "main");
  CHECK_THAT(Analysed(job).report(), has("sim (300 ranks from 0 to 598)"));
}

TEST_CASE("a rank that was recorded at another time is named", "[many-ranks]") {
  const auto notes_with_start = [](double started) {
    Synthetic job;
    job.window(10, 100).process("sim", 10, 0).running(20, "main");
    job.window(10, started).process("sim", 11, 1).running(20, "main");
    return Merged{job.build()}.for_reading().notes;
  };
  CHECK(notes_with_start(99).empty());
  CHECK_THAT(notes_with_start(50).at(0), has("Rank 1's recording ended before rank 0's began"));
}

TEST_CASE("an excerpt has its windows' stacks and no other code", "[many-ranks]") {
  Synthetic first;
  first.running(3, "main@m.cpp:1 ; only_here@a.cpp:2");
  const auto add_second = [](Synthetic& job) {
    job.running(2, "solve@s.cpp:7").blocked(1, "solve@s.cpp:8 ; read!libc.so.6", "read");
  };
  add_second(first.window(10).process("app", 100));
  Recording part = only_windows(first.build(), {false, true});
  drop_unused(part);
  Synthetic second;
  add_second(second);
  CHECK(serialize(part) == serialize(second.build()));
}

}  // namespace stackshot::test
