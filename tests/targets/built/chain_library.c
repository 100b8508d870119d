// The inner half of chain.cpp's stack.

#ifndef SECTION
#define SECTION ".text"
#endif

#ifdef __aarch64__
#define SPIN "1: ldr w9, %0; cbnz w9, 1b"
#define SPOILED "x9"
#else
#define SPIN "1: cmpl $0, %0; jne 1b"
#define SPOILED "cc"
#endif

volatile int keep_spinning = 1;

__attribute__((noinline, section(SECTION))) static void library_spin(void (*announce)(void)) {
  announce();
  asm volatile(SPIN : : "m"(keep_spinning) : SPOILED);  // @spin
}

__attribute__((noinline)) void library_entry(void (*announce)(void)) {
  library_spin(announce);  // @entry
  asm volatile("");
}
