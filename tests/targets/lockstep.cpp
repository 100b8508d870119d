// The benchmark's full machine: a rank on each processor, all of which meet at a barrier after each
// millisecond of work. Whatever holds up one holds up all. Each SIGUSR1 to the first rank gets the part of
// the time since the last that was lost. With an argument, it prints that after so many seconds and exits.

#include <sched.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "target.hpp"

constexpr double kRound = 1e-3;
constexpr double kLeastGap = 1e-6;
std::atomic<bool> asked{false};

NOINLINE void work() {
  for (double done = 0, last = now(); done < kRound;) {
    const double time = now();
    done += time - last < kLeastGap ? time - last : 0;
    last = time;
  }
}

NOINLINE void meet(std::atomic<long>& arrivals, long all) {
  for (++arrivals; arrivals < all;) {
  }
}

/// Starts the others, binds each to its processor as a launcher does, and gives the caller's rank.
int become_ranks(const cpu_set_t& processors) {
  int rank = 0;
  for (int other = 1; other < CPU_COUNT(&processors) && rank == 0; ++other) rank = fork() == 0 ? other : 0;
  cpu_set_t own;
  CPU_ZERO(&own);
  for (int processor = 0, seen = 0; processor < CPU_SETSIZE; ++processor) {
    if (CPU_ISSET(processor, &processors) && seen++ == rank) CPU_SET(processor, &own);
  }
  sched_setaffinity(0, sizeof own, &own);
  allow_tracing();
  return rank;
}

int main(int argc, char** argv) {
  cpu_set_t processors;
  sched_getaffinity(0, sizeof processors, &processors);
  void* shared = mmap(nullptr, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto& arrivals = *new (shared) std::atomic<long>(0);
  std::signal(SIGUSR1, [](int) { asked = true; });
  const int rank = become_ranks(processors);
  if (rank == 0) ready();

  double since = now();
  const double end = since + (argc > 1 ? std::atof(argv[1]) : 1e9);
  for (long round = 1, rounds = 1;; ++round, ++rounds) {
    work();
    meet(arrivals, round * CPU_COUNT(&processors));
    const bool is_over = now() > end;
    if (rank != 0 || !(asked.exchange(false) || is_over)) continue;
    std::printf("%g", 1 - static_cast<double>(rounds) * kRound / (now() - since));
    say("");
    if (is_over) return 0;
    rounds = 0;
    since = now();
  }
}
