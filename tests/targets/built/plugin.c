// Built twice with names of one length, to give two libraries of one layout.

__attribute__((noinline)) static void WORK(long rounds) {
  for (volatile long left = rounds; left > 0; left = left - 1) {
  }
}

void ENTRY(long rounds) {
  WORK(rounds);
  asm volatile("");
}
