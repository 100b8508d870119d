// The code that jit.cpp makes. It needs no relocation.

void WORK(void (*call_back)(void)) {
  for (volatile int count = 0; count < ROUNDS; ++count) {
    call_back();  // @call-back
  }
}
