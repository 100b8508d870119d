// The benchmark's subject: a thread that spins on the clock and logs each gap in it. The arguments are its
// depth in frames of about 230 bytes, the number of idle threads, and the number of extra mappings. Each
// SIGUSR1 gets, since the last: the seconds, the total of all gaps, the times that idle threads ran, and each
// gap that came with a voluntary context switch, as a stop does.

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <cstdlib>
#include <vector>

#include "target.hpp"

constexpr double kLeastGap = 1e-6;
volatile bool forever = true;
std::atomic<bool> asked{false};
std::atomic<long> idling{0};

long voluntary_switches(int whose) {
  rusage usage{};
  getrusage(whose, &usage);
  return usage.ru_nvcsw;
}

NOINLINE void watch_clock() {
  std::vector<double> stops;
  stops.reserve(1 << 20);
  for (ready(); forever; stops.clear()) {
    const long others_before = voluntary_switches(RUSAGE_SELF) - voluntary_switches(RUSAGE_THREAD);
    long switches = voluntary_switches(RUSAGE_THREAD);
    const double start = now();
    double all_gaps = 0;
    bool is_last = false;
    for (double last = start, time = 0; !is_last; last = time) {
      is_last = asked;
      time = now();
      if (time - last < kLeastGap) continue;
      const long switches_now = voluntary_switches(RUSAGE_THREAD);
      if (switches_now != switches) stops.push_back(time - last);
      switches = switches_now;
      all_gaps += time - last;
      time = now();
    }
    asked = false;
    std::printf("%g %g %ld", now() - start, all_gaps,
                voluntary_switches(RUSAGE_SELF) - voluntary_switches(RUSAGE_THREAD) - others_before);
    for (const double stop : stops) std::printf(" %g", stop);
    say("");
  }
}

NOINLINE void descend(long depth) {
  volatile char frame[216];
  frame[0] = 0;
  depth <= 1 ? watch_clock() : descend(depth - 1);
  frame[1] = frame[0];
}

void* idle(void* /*unused*/) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  ++idling;
  for (;;) pause();
}

/// For a caller in another language, which passes memory that it must keep.
extern "C" void watch_clock_under(const void* /*kept*/) {
  std::signal(SIGUSR1, [](int) { asked = true; });
  watch_clock();
}

int main(int /*argc*/, char** argv) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 17);
  const long threads = std::atol(argv[2]);
  for (long count = 0; count < threads; ++count) {
    pthread_t thread;
    if (pthread_create(&thread, &small, idle, nullptr) != 0) return 1;
  }
  while (idling < threads) usleep(1000);
  // Neighbours differ in their permissions, or the kernel would merge them.
  for (long count = std::atol(argv[3]); count > 0; --count) {
    if (mmap(nullptr, 4096, count % 2 == 0 ? PROT_READ : PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
             -1, 0) == MAP_FAILED)
      return 1;
  }
  std::signal(SIGUSR1, [](int) { asked = true; });
  descend(std::atol(argv[1]));
}
