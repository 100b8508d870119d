// The outer half of a stack whose every line is marked. The tests build it in many ways.

#include "../target.hpp"

extern "C" void library_entry(void (*announce)());

namespace shapes {

struct Mesh {
  NOINLINE void refine(int depth) const {
    if (depth > 0) {
      refine(depth - 1);  // @recursive
    } else {
      split();  // @refine
    }
    KEEP_FRAME();
  }

  __attribute__((always_inline)) void split() const {
    library_entry(ready);  // @split
    KEEP_FRAME();
  }
};

}  // namespace shapes

// A linker that drops this leaves its debug information lying over the first real code.
void never_called() {
  asm volatile(".fill 30000, 1, 0x90");
  say("dropped");
}

static NOINLINE void run(int depth) {
  shapes::Mesh().refine(depth);  // @run
  KEEP_FRAME();
}

int main(int argc, char** /*argv*/) {
  run(argc);  // @main
  KEEP_FRAME();
}
