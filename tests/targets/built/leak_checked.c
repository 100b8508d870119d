// A correct program. LeakSanitizer takes the worker's block for a leak unless it can stop the worker.

#include <pthread.h>
#include <stdlib.h>

static volatile long turns;

static void* work(void* unused) {
  void* volatile still_held = malloc(1000);
  while (still_held != NULL) ++turns;
  return unused;
}

int main(int argc, char** argv) {
  (void)argv;
  pthread_t worker;
  if (argc > 1) pthread_create(&worker, NULL, work, NULL);
  while (argc > 1 && turns == 0) {
  }
  for (volatile long step = 0; step < (argc > 2 ? 400000000 : 2000000); ++step) {
  }
  return 0;
}
