// Brackets its own phases with signals to the sampler: the one in STACKSHOT_PID, or the one that each line of
// input names. The argument is a window's length in seconds.

#include <cstdlib>

#include "target.hpp"

#define PHASE(name)                    \
  NOINLINE void name(double seconds) { \
    spin_for(seconds);                 \
    asm volatile("# " #name);          \
  }

PHASE(before)
PHASE(first_half)
PHASE(second_half)
PHASE(after)

void bracket(pid_t sampler, double seconds) {
  before(0.15);
  kill(sampler, SIGUSR1);
  first_half(seconds / 2);
  second_half(seconds / 2);
  kill(sampler, SIGUSR2);
  after(0.15);
}

int main(int /*argc*/, char** argv) {
  ready();
  if (const char* sampler = std::getenv("STACKSHOT_PID")) {
    bracket(std::atoi(sampler), std::atof(argv[1]));
    return 0;
  }
  for (char line[32]; std::fgets(line, sizeof line, stdin) != nullptr; say("done"))
    bracket(std::atoi(line), std::atof(argv[1]));
}
