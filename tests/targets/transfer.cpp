// Spends its time running inside a large call that a stop cuts short, and counts how often one does.

#include <sys/random.h>

#include <atomic>
#include <thread>
#include <vector>

#include "target.hpp"

int main() {
  std::vector<char> buffer(16 << 20);
  const auto size = static_cast<ssize_t>(buffer.size());
  std::atomic<bool> done{false};
  std::atomic<int> cut_short{0};
  std::thread worker([&] {
    while (!done) cut_short += getrandom(buffer.data(), buffer.size(), 0) != size ? 1 : 0;
  });
  ready();
  wait_for_line();
  done = true;
  worker.join();
  std::printf("%d\n", cut_short.load());
}
