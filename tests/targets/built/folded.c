// Two functions with the same code, of which the command line picks one, by a call or through a pointer.

#include <stdio.h>
#include <sys/prctl.h>

#ifndef LINKAGE
#define LINKAGE
#endif

volatile int keep_spinning = 1;

__attribute__((noinline)) LINKAGE void first(void) {  // @first-start
  while (keep_spinning) continue;                     // @first
}

__attribute__((noinline)) LINKAGE void second(void) {  // @second-start
  while (keep_spinning) continue;                      // @second
}

__attribute__((noinline)) void original(void) {
  while (keep_spinning > 0) continue;  // @original
}

void other_name(void) __attribute__((alias("original")));

#ifdef POINTER
void (*volatile chosen)(void) = second;
#endif

int main(int count, char** words) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  puts("ready");
  fflush(stdout);
  if (count > 1 && words[1][0] == 'f') first();
  if (count > 1 && words[1][0] == 's') second();
  if (count > 1 && words[1][0] == 'o') other_name();
#ifdef POINTER
  chosen();
#endif
  return keep_spinning;
}
