// Waits at the bottom of a recursion with a string on the heap, and after a byte of input with another.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

__attribute__((noinline)) int descend(int depth, const char* secret) {
  char byte = 0;
  const int result = depth > 0 ? descend(depth - 1, secret) : (int)read(STDIN_FILENO, &byte, 1);
  __asm__ volatile("" : : "g"(secret), "g"(depth));
  return result;
}

int main(int count, char** words) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  char* secret = strdup("\033[31m hunter2");
  puts("ready");
  fflush(stdout);
  if (descend(atoi(words[count - 1]), secret) != 1) return 0;
  strcpy(secret, "hunter2");
  puts("ready");
  fflush(stdout);
  descend(atoi(words[count - 1]), secret);
}
