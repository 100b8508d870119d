// What must hold of the wall share in any recording.

#include <fmt/format.h>

#include <array>
#include <map>
#include <random>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"

namespace stackshot::test {
namespace {

constexpr int kInstants = 24;

/// Frames inside a thread's own line, and the call that it is blocked in there.
const std::array<std::pair<std::string, std::string>, 12> kDeeds = {{
    {"", ""},
    {" ; GOMP_parallel!libgomp.so.1 ; body@b.cpp:1", ""},
    {" ; usleep!libc.so.6", "clock_nanosleep"},
    {" ; recv!libc.so.6", "recvfrom"},
    {" ; epoll_wait!libc.so.6", "epoll_wait"},
    {" ; read!libc.so.6", "read"},
    {" ; pthread_cond_wait!libc.so.6", "futex"},
    {" ; run_all!libpool.so ; pthread_cond_wait!libc.so.6", "futex"},
    {" ; pthread_mutex_lock!libc.so.6", "futex"},
    {" ; pthread_join!libc.so.6", "futex"},
    {" ; waitpid!libc.so.6", "wait4"},
    {" ; MPI_Recv!libmpi.so", "poll"},
}};

/// Threads and processes of every kind, each with a few habits of its own.
Synthetic random_job(std::mt19937& random) {
  const std::array<std::string, 4> roots = {"", "", "serve!libpool.so ; ", "!libgomp.so.1^100 ; "};
  const std::array others = {100, 101, 102, 1000, 2000};
  const auto pick = [&](const auto& some) { return some[random() % some.size()]; };
  Synthetic job;
  for (int thread = 0, threads = 2 + static_cast<int>(random() % 5); thread < threads; ++thread) {
    if (thread > 0 && random() % 3 == 0) {
      job.process(random() % 2 == 0 ? "app" : "sh", 1000 * thread, std::nullopt,
                  random() % 2 == 0 ? 100 : 1000);
    } else if (thread > 0) {
      job.thread("t");
    }
    const std::string root = fmt::format("{}f{}@a.cpp:", thread > 0 ? pick(roots) : "", random() % 3);
    const std::array habits = {kDeeds[random() % 3], pick(kDeeds), pick(kDeeds)};
    for (int step = 0; step < kInstants / 2; ++step) {
      const auto [inner, call] = pick(habits);
      const std::string stack = fmt::format("{}{}{}", root, 1 + random() % 3, inner);
      const bool names_other = (call == "futex" || call == "wait4") && random() % 2 == 0;
      call.empty() ? job.running(2, stack)
                   : job.blocked(2, stack, call, names_other ? std::optional(pick(others)) : std::nullopt);
    }
  }
  return job;
}

using Shares = std::map<std::string, double>;

Shares wall_shares(const Recording& recording) {
  const Profile profile = by_wall_clock(analyze(recording));
  Shares shares;
  for (const Row& row : rank_sites(profile)) {
    const Site& site = profile.sites[row.site];
    shares[profile.place_of(site) + std::string(profile.name_of(site))] = row.share.value;
  }
  return shares;
}

double largest_move(Shares before, const Shares& after) {
  for (const auto& [site, share] : after) before[site] -= share;
  double largest = 0;
  for (const auto& [site, move] : before) largest = std::max(largest, std::abs(move));
  return largest;
}

}  // namespace

TEST_CASE("one sample moves no wall share by more than twice its instant", "[wall]") {
  std::mt19937 random(24);
  for (int run = 0; run < 60; ++run) {
    const Recording built = random_job(random).build();
    const Recording recording = run % 2 == 0 ? built : with_usage(built);
    const Shares before = wall_shares(recording);
    for (int change = 0; change < 6; ++change) {
      Recording changed = recording;
      Sample& sample = changed.samples[random() % changed.samples.size()];
      const Sample& other = recording.samples[random() % recording.samples.size()];
      std::tie(sample.stack, sample.state, sample.syscall, sample.waits_for) =
          std::tie(other.stack, other.state, other.syscall, other.waits_for);
      CAPTURE(run, change);
      REQUIRE(largest_move(before, wall_shares(changed)) <= 2.0 / kInstants + 1e-9);
    }
  }
}

TEST_CASE("a thread that only dozes beside one that works moves no wall share", "[wall]") {
  std::mt19937 random(25);
  for (int run = 0; run < 60; ++run) {
    // The worker sleeps and reads too. It is the main thread, or joined, or known by its processor time.
    const int kind = run % 3;
    Synthetic job;
    if (kind > 0)
      job.blocked(kInstants, "main@m.cpp:1" + kDeeds[kind == 1 ? 9 : 6].first, "futex",
                  kind == 1 ? std::optional(101) : std::nullopt)
          .thread("worker");
    job.running(2, "work@w.cpp:1");
    for (int instant = 2; instant < kInstants; ++instant) {
      const auto& [inner, call] = kDeeds[random() % 4];
      const std::string stack = fmt::format("work@w.cpp:{}{}", 1 + random() % 3, inner);
      call.empty() ? job.running(1, stack) : job.blocked(1, stack, call);
    }
    const auto shares = [&] { return wall_shares(kind == 2 ? with_usage(job.build()) : job.build()); };
    const Shares before = shares();
    for (int dozer = 0; dozer < 3; ++dozer) {
      const auto& [inner, call] = kDeeds[2 + random() % 5];
      job.thread("dozer").blocked(kInstants, (random() % 2 == 0 ? "work@w.cpp:9" : "doze@d.cpp:1") + inner,
                                  call);
      CAPTURE(run, dozer);
      REQUIRE(largest_move(before, shares()) <= 1e-9);
    }
  }
}

TEST_CASE("the wall shares of the innermost sites add up to 1, and no selection moves a sample", "[wall]") {
  std::mt19937 random(26);
  for (int run = 0; run < 60; ++run) {
    const Recording recording = random_job(random).build();
    const Profile profile = by_wall_clock(analyze(recording));
    double innermost = 0;
    for (const Row& row : rank_sites(profile)) innermost += row.self.seconds;
    CAPTURE(run);
    REQUIRE(innermost == Approx(recording.windows[0].duration));
    REQUIRE(profile.total_weight == Approx(innermost));

    const Profile part = by_wall_clock(
        analyze(recording, {.focus = {pattern("f1")}, .ignore = {pattern("recv")}, .from = 1.0}));
    REQUIRE(part.path_of_sample == profile.path_of_sample);
    REQUIRE(part.model->is_idle == profile.model->is_idle);
    REQUIRE(std::ranges::equal(part.wall->parts, profile.wall->parts, {}, &WallPart::seconds,
                               &WallPart::seconds));
  }
}

}  // namespace stackshot::test
