// What the Python and R targets call. A thread says "ready" only once its stack will change no more.

#include <stdio.h>
#include <unistd.h>

volatile int forever = 1;

static void ready(void) {
  puts("ready");
  fflush(stdout);
}

void spin(void) {
  ready();
  while (forever) {
  }
}

void await_line(void) {
  ready();
  for (char letter = 0; letter != '\n' && read(0, &letter, 1) == 1;) {
  }
}

void call_back(void (*callback)(void)) {
  callback();  // @call_back
  forever = 1;
}

// R's, which need no header and are there only in R.
__attribute__((weak)) void* Rf_eval(void* call, void* environment);
__attribute__((weak)) void* Rf_lang1(void* function);

void* call_back_r(void* function, void* environment) {
  void* result = Rf_eval(Rf_lang1(function), environment);  // @call_back_r
  forever = 1;
  return result;
}

// It has no unwind table, and overwrites its return address, so the native stack ends here.
#ifdef __aarch64__
__asm__(
    ".text\n.globl spin_untraceably\n.type spin_untraceably, %function\n"
    "spin_untraceably:\n"
    "  mov x29, xzr\n  mov x30, 1\n  stp x29, x30, [sp, -16]!\n  bl spin\n"
    ".size spin_untraceably, . - spin_untraceably\n");
#else
__asm__(
    ".text\n.globl spin_untraceably\n.type spin_untraceably, @function\n"
    "spin_untraceably:\n"
    "  xor %ebp, %ebp\n  movq $1, (%rsp)\n  push $1\n  call spin@PLT\n"
    ".size spin_untraceably, . - spin_untraceably\n");
#endif

// More of the stack than is copied at first lies between the cut and the interpreter.
void spin_untraceably(void);
void spin_under_large_frame(void) {
  volatile char workspace[600 << 10];
  workspace[0] = 0;
  spin_untraceably();
  forever = workspace[0];
}
