// Threads that share their work in the way that the argument names. Work is counted in processor time.

#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both;

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// One line, so that it is the line of its caller.
#define WORK(length)                                        \
  for (double end = seconds() + (length); seconds() < end;) \
    for (volatile int i = 0; i < 50000; ++i)

static void* uneven(void* is_last) {
  WORK(is_last ? 0.5 : 0.06);  // @uneven
  return NULL;
}

static void* locked(void* unused) {
  static int turn;
  pthread_mutex_lock(&first);
  WORK(turn++ == 0 ? 0.4 : 0.1);  // @locked
  pthread_mutex_unlock(&first);
  pthread_barrier_wait(&both);
  return unused;
}

static void* crossed(void* is_last) {
  pthread_mutex_lock(is_last ? &second : &first);
  pthread_barrier_wait(&both);
  pthread_mutex_lock(is_last ? &first : &second);  // @crossed
  return NULL;
}

static void* forgotten(void* unused) {
  pthread_mutex_lock(&first);
  for (;;) pthread_cond_wait(&never, &first);  // @forgotten
  return unused;
}

static void* patient(void* is_last) {
  if (is_last) sleep(1000);
  return forgotten(NULL);
}

static void run_two(void* (*body)(void*)) {
  pthread_t threads[2];
  pthread_barrier_init(&both, NULL, 2);
  for (int at = 0; at < 2; ++at) pthread_create(&threads[at], NULL, body, at == 1 ? threads : NULL);
  puts("ready");
  fflush(stdout);
  for (int at = 0; at < 2; ++at) pthread_join(threads[at], NULL);
}

int main(int argc, char** argv) {
  const char* way = argv[argc - 1];
  if (strcmp(way, "even") == 0) {
#pragma omp parallel
    WORK(0.2);
  }
  if (strcmp(way, "serial") == 0) {
    WORK(0.5);  // @serial
#pragma omp parallel num_threads(2)
    WORK(0.05);
  }
  for (int step = 0; step < 5 && strcmp(way, "brief") == 0; ++step) {
#pragma omp parallel num_threads(2)
    WORK(1e-5);
    WORK(0.08);  // @brief
  }
  for (int step = 0; step < 5 && strcmp(way, "schedule") == 0; ++step) {
#pragma omp parallel num_threads(2)
    WORK(omp_get_thread_num() == 1 ? 0.1 : 0.01);  // @schedule
  }
  if (strcmp(way, "uneven") == 0) run_two(uneven);
  if (strcmp(way, "locked") == 0) run_two(locked);
  if (strcmp(way, "crossed") == 0) run_two(crossed);
  if (strcmp(way, "forgotten") == 0) run_two(forgotten);
  if (strcmp(way, "patient") == 0) run_two(patient);
  return 0;
}
