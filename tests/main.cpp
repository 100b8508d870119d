#define CATCH_CONFIG_RUNNER
#include "harness/catch.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

constexpr int kSkippedStatus = 77;
bool has_skipped = false;

/// What no package that `./dev test` installs can remedy.
bool may_skip_in_ci(std::string_view reason) {
  return reason == "no kernel thread is visible" || reason == "this system's man is a stub" ||
         reason.find("core_pattern") != std::string_view::npos ||
         (reason.ends_with("needs root") && ::geteuid() != 0);
}

}  // namespace

void skip_test(const std::string& reason) {
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::string_view(ci) == "true" && !may_skip_in_ci(reason))
    FAIL("CI may not skip this: " << reason);
  std::printf("SKIPPED: %s\n", reason.c_str());
  has_skipped = true;
}

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): Catch catches what a test throws.
  // Writing to a child that has died is a failed check, not the end of the run.
  std::signal(SIGPIPE, SIG_IGN);
  if (Catch::Session().run(argc, argv) != 0) return EXIT_FAILURE;
  return has_skipped ? kSkippedStatus : EXIT_SUCCESS;
}
