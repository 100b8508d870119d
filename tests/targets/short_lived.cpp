// The parent and a "child" or "thread" that lives for half a millisecond take turns at the same work. At the
// end of input, this prints the part of the work's time that was theirs.

#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <string_view>
#include <thread>

#include "target.hpp"

namespace {

double* seconds;

NOINLINE void work(double& total) {
  const double start = now();
  spin_until(start + 0.0005);
  total += now() - start;
}

NOINLINE void in_parent() {
  work(seconds[0]);
  KEEP_FRAME();
}

NOINLINE void in_newcomer() {
  work(seconds[1]);
  KEEP_FRAME();
}

}  // namespace

int main(int /*argc*/, char** argv) {
  seconds =
      static_cast<double*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  ready();
  for (pollfd input{STDIN_FILENO, POLLIN, 0}; poll(&input, 1, 0) == 0;) {
    in_parent();
    if (std::string_view(argv[1]) == "thread") {
      std::thread(in_newcomer).join();
    } else if (fork() == 0) {
      in_newcomer();
      _exit(0);
    } else {
      wait(nullptr);
    }
  }
  std::printf("%f\n", seconds[1] / (seconds[0] + seconds[1]));
  std::fflush(stdout);
}
