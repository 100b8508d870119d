#define CATCH_CONFIG_RUNNER
#include "harness/catch.hpp"

#include <csignal>

int main(int argc, char** argv) {
  // Writing to a child that has died is a failed check, not the end of the run.
  std::signal(SIGPIPE, SIG_IGN);
  return Catch::Session().run(argc, argv);
}
