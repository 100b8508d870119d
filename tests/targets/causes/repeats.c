// Calls that are made again and again, and single calls that only look so. One runs after another.

#include <math.h>

#include "timer.h"

#define CASE __attribute__((noinline)) void

struct Parser {
  long size;
  long position;
};

volatile double sink;
volatile int steps = 2000;
volatile int one = 1;

CASE leaf(void) {
  for (int step = 0; step < steps; ++step) sink = exp(step * 1e-4);
}

CASE fill(double* values) {
  for (int step = 0; step < steps; ++step) values[step % 64] = exp(step * 1e-4);
}

static inline __attribute__((always_inline)) void wrapper(void) {
  leaf();
  sink = 1;
}

CASE many_counted(void) {
  for (long round = 0; !is_over; ++round) {
    leaf();  // @many_counted
    sink = (double)round;
  }
}

// The array's address is taken, and the counter may lie above it.
CASE many_beside_array(void) {
  long round = 0;
  double values[64];
  for (; !is_over; ++round) {
    fill(values);  // @many_beside_array
    sink = (double)round;
  }
}

// No register holds a floating-point value across a call.
CASE many_by_time(void) {
  for (double time = 0; !is_over; time += 0.1) {
    leaf();  // @many_by_time
    sink = time;
  }
}

CASE many_inlined(void) {
  for (long round = 0; !is_over; ++round) {
    wrapper();  // @many_inlined
    sink = (double)round;
  }
}

CASE until_over(void) {
  for (long round = 0; !is_over; ++round) {
    leaf();  // @until_over
    sink = (double)round;
  }
}

CASE one_plain(void) {
  until_over();  // @one_plain
  sink = 0;
}

CASE parse(struct Parser* parser) {
  while (!is_over) {
    leaf();
    ++parser->position;
  }
  parser->position = parser->size;
}

// The callee steps its caller's counter.
CASE one_with_shared_counter(void) {
  struct Parser parser = {one, 0};
  for (; parser.position < parser.size; ++parser.position) parse(&parser);  // @one_with_shared_counter
}

#ifdef __x86_64__
// Its table gives the way back, but does not say that rbx is saved.
void careless(long rounds);
__asm__(
    ".text\n.type careless, @function\ncareless:\n.cfi_startproc\n"
    "  movq %rbx, %xmm1\n  mov %rdi, %rbx\n1:dec %rbx\n  jnz 1b\n  movq %xmm1, %rbx\n  ret\n"
    ".cfi_endproc\n.size careless, .-careless\n");
#else
CASE careless(long rounds) {
  while (rounds-- > 0) sink = 0;
}
#endif

CASE one_in_assembly(void) {
  for (int round = 0; round < one; ++round) careless(1000000000);  // @one_in_assembly
}

int main(void) {
  start_span();
  many_counted();
  start_span();
  many_beside_array();
  start_span();
  many_by_time();
  start_span();
  many_inlined();
  start_span();
  one_plain();
  start_span();
  one_with_shared_counter();
  one_in_assembly();
  return 0;
}
