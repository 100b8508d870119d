// Spins in two threads. With an argument, it first moves its own code onto anonymous memory, as programs do
// to get huge pages.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

extern char _init[], etext[];
static volatile int spinning;

__attribute__((noinline)) void work(void) {
  for (spinning = 1; spinning;) {
  }
}

__attribute__((noinline)) void* solve(void* unused) {
  work();  // @solve
  spinning = 0;
  return unused;
}

static int move_code(void) {
  const size_t page = (size_t)getpagesize();
  char* start = (char*)((size_t)_init / page * page);
  const size_t size = ((size_t)(etext - start) + page - 1) / page * page;
  char* copy = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memcpy(copy, start, size), size, PROT_READ | PROT_EXEC);
  return mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start;
}

int main(int argc, char** argv) {
  if (argc > 1 && !move_code()) return 1;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  pthread_t thread;
  pthread_create(&thread, 0, solve, argv);
  while (!spinning) {
  }
  puts("ready");
  fflush(stdout);
  return solve(0) != 0;
}
