// One thread stores to fresh pages, and one to pages that it has. Both are bound to one processor.

#include <sched.h>
#include <sys/mman.h>

#include <thread>

#include "target.hpp"

namespace {

constexpr std::size_t kSize = 16 << 20;

[[noreturn]] void store_to_pages(const char* name, bool are_fresh) {
  prctl(PR_SET_NAME, name);
  void* pages =
      mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  madvise(pages, kSize, MADV_NOHUGEPAGE);
  for (;;) {
    if (are_fresh) madvise(pages, kSize, MADV_DONTNEED);
    for (std::size_t at = 0; at < kSize; at += 4096) static_cast<volatile char*>(pages)[at] = 1;
  }
}

}  // namespace

int main() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  std::thread(store_to_pages, "fresh", true).detach();
  std::thread(store_to_pages, "kept", false).detach();
  ready();
  wait_for_line();
}
