// Stops itself for a test that then steps through every instruction of a lazily bound call and a signal
// handler.

#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <unistd.h>

static volatile long sink;

static void handler(int signal) { sink += signal; }

__attribute__((noinline)) void stepped_through(const char* text) {
  sink = strtol(text, 0, 10);
  kill(getpid(), SIGUSR1);
  _exit(0);
}

int main(void) {
  signal(SIGUSR1, handler);
  ptrace(PTRACE_TRACEME, 0, 0, 0);
  raise(SIGSTOP);
  stepped_through("42");
}
