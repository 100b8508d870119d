// Threads that wait below functions which call nothing, so that on Arm a return address is only in a
// register. Each is named after its function. At each line of input, `alternating` goes on to its other wait.

#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/syscall.h>
#include <unistd.h>

#define THREAD(name) __attribute__((noinline)) static void* name(void* unused)

static int semaphores, futex;
static struct sembuf down = {0, -1, 0};
static volatile int turn;

THREAD(direct) {
  semtimedop(semaphores, &down, 1, 0);  // @direct
  return unused;
}

// glibc's semop jumps to semtimedop.
THREAD(through_jump) {
  volatile char frame[100] = {0};
  semop(semaphores, &down, 1);  // @through-jump
  return (char*)unused + frame[0];
}

THREAD(ambiguous) {
  volatile char frame[200] = {0};
  if (turn < 0) semtimedop(semaphores, &down, 1, (struct timespec*)unused);
  frame[1] = 1;
  semtimedop(semaphores, &down, 1, 0);
  return (char*)unused + frame[0];
}

// The stack and the arguments are the same in both waits.
THREAD(alternating) {
  for (;;) {
    while (turn == 0) syscall(SYS_futex, &futex, FUTEX_WAIT, 0, 0, 0, 0);  // @even
    while (turn == 1) syscall(SYS_futex, &futex, FUTEX_WAIT, 0, 0, 0, 0);  // @odd
  }
  return unused;
}

static void start(void* (*function)(void*), const char* name) {
  pthread_t thread;
  pthread_create(&thread, 0, function, 0);
  pthread_setname_np(thread, name);
}

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  semaphores = semget(IPC_PRIVATE, 1, 0600);
  start(direct, "direct");
  start(through_jump, "through_jump");
  start(ambiguous, "ambiguous");
  start(alternating, "alternating");
  do {
    puts("ready");
    fflush(stdout);
  } while (getchar() != EOF && (turn = !turn, syscall(SYS_futex, &futex, FUTEX_WAKE, 1) >= 0));
  return semctl(semaphores, 0, IPC_RMID);
}
