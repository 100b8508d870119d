// Spends its time running inside the large call that the argument names, and counts how often a stop cuts
// it short.

#include <sys/mman.h>
#include <sys/random.h>

#include <atomic>
#include <string_view>
#include <thread>
#include <vector>

#include "target.hpp"

int main(int /*argc*/, char** argv) {
  std::vector<char> buffer(16 << 20);
  const auto size = static_cast<ssize_t>(buffer.size());
  const int original = memfd_create("original", 0);
  const int copy = memfd_create("copy", 0);
  if (write(original, buffer.data(), buffer.size()) != size) return 1;
  const auto transfer = [&] {
    off_t from = 0, to = 0;
    return std::string_view(argv[1]) == "getrandom"
               ? getrandom(buffer.data(), buffer.size(), 0)
               : copy_file_range(original, &from, copy, &to, buffer.size(), 0);
  };
  std::atomic<bool> done{false};
  std::atomic<int> cut_short{0};
  std::thread worker([&] {
    while (!done) cut_short += transfer() != size ? 1 : 0;
  });
  ready();
  wait_for_line();
  done = true;
  worker.join();
  std::printf("%d\n", cut_short.load());
}
