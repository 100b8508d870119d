// The inner half of chain.cpp's stack.

#ifndef SECTION
#define SECTION ".text"
#endif

volatile int keep_spinning = 1;

__attribute__((noinline, section(SECTION))) static void library_spin(void (*announce)(void)) {
  announce();
  asm volatile("1: cmpl $0, %0; jne 1b" : : "m"(keep_spinning));  // @spin
}

__attribute__((noinline)) void library_entry(void (*announce)(void)) {
  library_spin(announce);  // @entry
  asm volatile("");
}
