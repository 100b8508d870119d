// Takes turns at a fixed amount of computing and at the activity that the argument names, for about as long
// each. SIGUSR1 ends it, with lines of the time of day and the seconds that each has taken until then.

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "target.hpp"

namespace {

using Step = std::function<void()>;

constexpr ssize_t kBlock = 1 << 20;

volatile std::sig_atomic_t is_done = 0;
double computing = 0;
double acting = 0;
double steps_a_second = 0;
volatile double factor = 1;
std::vector<char> block(kBlock);

void require(bool holds) {
  if (!holds) std::abort();
}

NOINLINE void count_for(double seconds) {
  // Each step waits for the last. An empty loop's speed can halve with what else the processor does.
  double value = 1;
  for (auto steps = static_cast<long>(seconds * steps_a_second); steps > 0; --steps) value *= factor;
  factor = value;
}

NOINLINE void compute(double seconds) {
  const double start = now();
  count_for(seconds);
  computing += now() - start;
}

NOINLINE void activity(const Step& step) {
  const double start = now();
  step();
  acting += now() - start;
}

/// Gives our end of a connection to a child, which repeats `step` on its own end for as long as that works.
int partner(const std::array<int, 2>& ends, const std::function<bool(int)>& step) {
  if (fork() != 0) return ends[1];
  allow_tracing();
  close(ends[1]);
  while (step(ends[0])) {
  }
  _exit(0);
}

Step timed(Step step) {
  return [step = std::move(step)] { activity(step); };
}

Step get_random(ssize_t size, int calls) {
  return timed([=] {
    for (int call = 0; call < calls; ++call) require(getrandom(block.data(), size, 0) > 0);
  });
}

/// Its calls come sooner after each other than an interrupt crosses to another processor.
Step call_densely() {
  return [call = timed([] { getppid(); })] {
    for (int turn = 0; turn < 100; ++turn) {
      compute(1e-6);
      call();
    }
  };
}

Step use_file(bool writes, bool syncs) {
  const int file = open("data", O_RDWR | O_CREAT, 0600);
  require(write(file, block.data(), kBlock) == kBlock);
  return timed([=] {
    const ssize_t size = syncs ? kBlock / 10 : kBlock;
    require((writes ? pwrite(file, block.data(), size, 0) : pread(file, block.data(), size, 0)) == size);
    if (syncs) fsync(file);
  });
}

Step fault() {
  return timed([] {
    auto* pages = static_cast<char*>(mmap(nullptr, kBlock, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (ssize_t at = 0; at < kBlock; at += 4096) *static_cast<volatile char*>(pages + at) = 1;
    munmap(pages, kBlock);
  });
}

Step fill_pipe() {
  std::array<int, 2> ends{};
  require(pipe(ends.data()) == 0);
  const int end = partner(ends, [](int own) { return read(own, block.data(), kBlock) > 0; });
  return timed([=] { require(write(end, block.data(), kBlock) > 0); });
}

/// A client that sends ahead has its next request there in time, unless something delays it.
Step serve(bool client_sends_ahead) {
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  if (client_sends_ahead) require(write(ends[0], "r", 1) == 1);
  const int end = partner(ends, [](int own) {
    if (read(own, block.data(), 1) != 1) return false;
    count_for(30e-6);
    return write(own, "r", 1) == 1;
  });
  const int poller = epoll_create1(0);
  epoll_event event{EPOLLIN, {}};
  epoll_ctl(poller, EPOLL_CTL_ADD, end, &event);
  return timed([=]() mutable {
    require(write(end, "a", 1) == 1);
    epoll_wait(poller, &event, 1, -1);
    require(read(end, block.data(), 1) == 1);
  });
}

Step start_threads() {
  return [] { std::thread(timed([] { count_for(100e-6); })).join(); };
}

const std::map<std::string, std::function<Step()>> kActivities = {
    {"long-call", [] { return get_random(kBlock, 1); }},
    {"short-calls", [] { return get_random(1024, 40); }},
    {"dense-calls", call_densely},
    {"read", [] { return use_file(false, false); }},
    {"write", [] { return use_file(true, false); }},
    {"fsync", [] { return use_file(true, true); }},
    {"faults", fault},
    {"pipe", fill_pipe},
    {"server", [] { return serve(false); }},
    {"stream", [] { return serve(true); }},
    {"sleeps", [] { return timed([] { usleep(50); }); }},
    {"threads", start_threads}};

void measure_speed() {
  constexpr double kSteps = 1e7;
  steps_a_second = 1;
  const std::clock_t start = std::clock();
  count_for(kSteps);
  steps_a_second = kSteps * CLOCKS_PER_SEC / static_cast<double>(std::clock() - start);
}

double usual_seconds_of(const Step& step) {
  std::array<double, 15> seconds{};
  for (double& one : seconds) {
    acting = 0;
    step();
    one = acting;
    count_for(100e-6);
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 3];
}

}  // namespace

int main(int /*argc*/, char** argv) {
  measure_speed();
  const Step step = kActivities.at(argv[1])();
  const double seconds = std::max(usual_seconds_of(step), 100e-6);
  std::vector<std::array<double, 3>> log;
  log.reserve(1'000'000);
  std::signal(SIGUSR1, [](int) { is_done = 1; });
  ready();
  for (bool is_last = false; !is_last; step()) {
    is_last = is_done != 0;
    const std::chrono::duration<double> time = std::chrono::system_clock::now().time_since_epoch();
    if (log.empty() || is_last || time.count() > log.back()[0] + 1e-3)
      log.push_back({time.count(), computing, acting});
    compute(seconds);
  }
  for (const auto& [time, first, second] : log) std::printf("%f %f %f\n", time, first, second);
}
