// Stops itself for a test that then steps through every instruction of a switch to a coroutine and back.

#include <signal.h>
#include <sys/ptrace.h>
#include <ucontext.h>
#include <unistd.h>

static ucontext_t first, second;
static char stack[1 << 16];

__attribute__((noinline)) void coroutine(void) {
  for (;;) swapcontext(&second, &first);
}

__attribute__((noinline)) void resume(void) {
  swapcontext(&first, &second);
  asm volatile("");
}

int main(void) {
  getcontext(&second);
  second.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&second, coroutine, 0);
  resume();
  ptrace(PTRACE_TRACEME, 0, 0, 0);
  raise(SIGSTOP);
  resume();
  _exit(0);
}
