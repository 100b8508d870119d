// Reads that each outlast even a slow sampler's instant, under more stack than a perf event copies.

#include <fcntl.h>

#include <thread>
#include <vector>

#include "target.hpp"

NOINLINE void read_much(int file, std::vector<char>& buffer) {
  if (read(file, buffer.data(), buffer.size()) < 0) _exit(1);
}

NOINLINE void under_large_frame() {
  char frame[100'000];
  asm volatile("" : : "r"(frame) : "memory");
  std::vector<char> buffer(64 << 20);
  const int random = open("/dev/urandom", O_RDONLY);
  for (ready();;) read_much(random, buffer);
}

int main() {
  std::thread(under_large_frame).detach();
  wait_for_line();
  _exit(0);
}
