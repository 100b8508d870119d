// Stops itself for a test that then steps through every instruction of an exception, from the throw through
// a destructor to the handler.

#include <sys/ptrace.h>

#include "../target.hpp"

struct Cleanup {
  NOINLINE ~Cleanup() { KEEP_FRAME(); }
};

extern "C" {

NOINLINE void thrower() { throw 1; }

NOINLINE void cleaner() {
  const Cleanup cleanup;
  thrower();
}

NOINLINE void catcher() {
  try {
    cleaner();
  } catch (int) {
    KEEP_FRAME();
  }
}
}

int main() {
  catcher();  // The first throw binds symbols and fills caches, which is a great many steps.
  ptrace(PTRACE_TRACEME, 0, 0, 0);
  raise(SIGSTOP);
  catcher();
  _exit(0);
}
