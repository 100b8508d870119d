// A worker spends half of the clock's time computing, and half in the kernel in the way that the argument
// names. At the end of input, this prints the kernel's half as measured, and how many calls fell short.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "target.hpp"

namespace {

constexpr ssize_t kLarge = 2 << 20;
constexpr ssize_t kSmall = 4 << 10;

std::vector<char> buffer(kLarge);
int harmed = 0;

NOINLINE void touch_pages() {
  char* pages = static_cast<char*>(mmap(nullptr, kLarge, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  madvise(pages, kLarge, MADV_NOHUGEPAGE);
  for (ssize_t at = 0; at < kLarge; at += 4096) *static_cast<volatile char*>(pages + at) = 1;  // @faults
  munmap(pages, kLarge);
}

NOINLINE void enter_kernel(char way, FILE* random) {
  ssize_t lack = 0;
  if (way == 'l') lack = kLarge - getrandom(buffer.data(), kLarge, 0);          // @long
  if (way == 's') lack = kSmall - getrandom(buffer.data(), kSmall, 0);          // @short
  if (way == 'r') lack = kLarge - read(fileno(random), buffer.data(), kLarge);  // @read
  if (way == 'b') lack = fread(buffer.data(), kLarge, 1, random) == 1 ? 0 : 1;  // @buffered
  if (way == 'f') touch_pages();
  harmed += lack != 0 ? 1 : 0;
}

/// A fixed amount of work. A loop to a deadline would end at once after each wait for a processor.
NOINLINE void compute(double steps) {
  for (auto left = static_cast<long>(steps); left > 0; --left) asm volatile("");
}

template <typename Work>
double processor_time_of(Work work) {
  work();
  const std::clock_t start = std::clock();
  for (int round = 0; round < 10; ++round) work();
  return static_cast<double>(std::clock() - start);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::atomic<bool> done{false};
  double in_kernel = 0;
  FILE* random = fopen("/dev/urandom", "r");
  const double steps = 1e6 * processor_time_of([&] { enter_kernel(argv[1][0], random); }) /
                       processor_time_of([] { compute(1e6); });
  const double began = now();
  std::thread worker([&] {
    prctl(PR_SET_NAME, "worker");
    for (; !done; compute(steps)) {
      const double start = now();
      enter_kernel(argv[1][0], random);
      in_kernel += now() - start;
    }
  });
  ready();
  wait_for_line();
  done = true;
  worker.join();
  std::printf("%f %d\n", in_kernel / (now() - began), harmed);
}
