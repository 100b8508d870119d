// Prints what it inherited. With an argument it then counts the signals that end a sampler, until input ends.

#include <sys/resource.h>

#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "target.hpp"

int main(int argc, char** /*argv*/) {
  if (argc > 1) {
    for (const int number : {SIGINT, SIGTERM, SIGHUP})
      std::signal(number, [](int) { (void)!write(STDOUT_FILENO, "signal\n", 7); });
    ready();
    while (wait_for_line()) say("alive");
    return 5;
  }
  FILE* status = std::fopen("/proc/self/status", "r");
  for (char line[256]; std::fgets(line, sizeof line, status) != nullptr;) {
    if (std::strncmp(line, "SigBlk", 6) == 0 || std::strncmp(line, "SigIgn", 6) == 0)
      std::fputs(line, stdout);
  }
  std::fclose(status);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  std::printf("files %lu, timer slack %d, open:", files.rlim_cur, prctl(PR_GET_TIMERSLACK));
  for (int fd = 0; fd < 64; ++fd) {
    if (dup2(fd, fd) >= 0) std::printf(" %d", fd);
  }
  std::printf("\ninput %c\n", std::getchar());
  std::fputs("to standard error\n", stderr);
  return 3;
}
