// Spins in one function until it is sent SIGUSR1, and in another after that.

#include "target.hpp"

namespace {

volatile std::sig_atomic_t moved_on = 0;

NOINLINE void first_phase() {
  while (moved_on == 0) spin_for(0.001);
}

NOINLINE void second_phase() {
  say("second");
  while (moved_on == 1) spin_for(0.001);
}

}  // namespace

int main() {
  std::signal(SIGUSR1, [](int) { moved_on = 1; });
  ready();
  first_phase();
  second_phase();
}
