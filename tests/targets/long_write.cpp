// One write of 1 GiB to a pipe, which is drained at full speed once a line of input comes.

#include <sys/ioctl.h>
#include <sys/mman.h>

#include <thread>

#include "target.hpp"

constexpr ssize_t kSize = 1 << 30;

NOINLINE void write_it_all(int pipe) {
  const void* zeros = mmap(nullptr, kSize, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  say(write(pipe, zeros, kSize) == kSize ? "whole" : "cut short");
  close(pipe);
}

int main() {
  int ends[2];
  if (pipe(ends) != 0) return 1;
  std::thread writer(write_it_all, ends[1]);
  for (int queued = 0; queued == 0; std::this_thread::yield()) ioctl(ends[0], FIONREAD, &queued);
  ready();
  wait_for_line();
  for (char page[4096]; read(ends[0], page, sizeof page) > 0;) {
  }
  writer.join();
  wait_for_line();
}
