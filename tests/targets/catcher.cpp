// Prints the number and the value of each signal that it gets, until its input ends.

#include "target.hpp"

int main() {
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = [](int number, siginfo_t* info, void*) {
    dprintf(STDOUT_FILENO, "%d %d\n", number, info->si_code == SI_QUEUE ? info->si_int : 0);
  };
  for (int number = 1; number < NSIG; ++number) sigaction(number, &action, nullptr);
  ready();
  while (wait_for_line()) say("alive");
  return 9;
}
