// Takes 200 MB under one line, and then works under another. With an argument, it takes them on a second
// thread while the first works, and then waits to be killed.

#include <sys/mman.h>

#include <cstring>
#include <thread>

#include "target.hpp"

NOINLINE void hoard() {
  constexpr std::size_t kPiece = 2'000'000;
  for (int piece = 0; piece < 100; ++piece) {
    std::memset(mmap(nullptr, kPiece, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, kPiece);
    spin_for(0.003);
  }
}

NOINLINE void hoard_beside() {
  spin_for(0.6);
  hoard();
  say("full");
  pause();
}

int main(int argc, char**) {
  ready();
  if (argc > 1) {
    std::thread(hoard_beside).detach();
    for (;;) spin_for(1);
  }
  spin_for(0.2);
  hoard();        // @hoard
  spin_for(0.3);  // @work
  KEEP_FRAME();
}
