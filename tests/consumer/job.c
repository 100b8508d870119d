#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

__attribute__((noinline)) static void solve(void) {
  // Under emulation the sampler takes longer to start.
  const char* slowness = getenv("STACKSHOT_TEST_SLOWNESS");
  while (clock() < CLOCKS_PER_SEC / 4 * (slowness != NULL ? atoi(slowness) : 1)) {
  }
}

int main(int argc, char** argv) {
  const char* action = argv[1];
  if (strcmp(action, "spin") == 0) solve();
  if (strcmp(action, "nap") == 0) {
    const char* milliseconds = getenv("JOB_MILLISECONDS");
    const long nap = milliseconds != NULL ? atol(milliseconds) : 0;
    nanosleep(&(struct timespec){nap / 1000, nap % 1000 * 1000000}, NULL);
    puts("rested");
  }
  if (strcmp(action, "exit") == 0) return atoi(argv[2]);
  if (strcmp(action, "getenv") == 0) puts(getenv(argv[2]));
  if (strcmp(action, "abort") == 0) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    abort();
  }
  if (strcmp(action, "echo") == 0) {
    for (int index = 2; index < argc; ++index) printf("<%s>", argv[index]);
    puts("");
  }
  return 0;
}
