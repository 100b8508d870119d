// Every argument is a known function of k, by its name: values_test.cpp has the list. The
// functions are short, so that many samples are in prologues and epilogues.

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define NOINLINE __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")
#define USE_REAL(value) __asm__ volatile("" : : "x"(value))
#ifdef __aarch64__
#define SPOIL(name) __asm__ volatile("mov " name ", -7" : : : name)
#else
#define SPOIL(name) __asm__ volatile("mov $-7, %%" name : : : name)
#endif

enum { kFirst = 100, kCount = 900 };

enum Colour { red, green, blue = -5 };

struct Pair {
  long whole;
  double real;
};

struct Flags {
  unsigned low : 3;
  int negative : 12;
  char tag[4];
};

static char labels[kCount][8];
static char* heap_text;

NOINLINE void work(long k) {
  USE(k);
  // Whatever a caller had in these is now rubbish.
#ifdef __aarch64__
  SPOIL("x0");
  SPOIL("x1");
  SPOIL("x2");
  SPOIL("x3");
  SPOIL("x19");
  SPOIL("x20");
  __asm__ volatile("movi v0.16b, 255; movi v1.16b, 255" : : : "v0", "v1");
#else
  SPOIL("rdi");
  SPOIL("rsi");
  SPOIL("rdx");
  SPOIL("rcx");
  SPOIL("rbx");
  SPOIL("r12");
  __asm__ volatile("pcmpeqd %%xmm0, %%xmm0" : : : "xmm0");
  __asm__ volatile("pcmpeqd %%xmm1, %%xmm1" : : : "xmm1");
#endif
}

static inline __attribute__((always_inline)) void inlined(int twice, short minus) {
  work(twice / 2);
  USE(twice);
  USE(minus);
}

NOINLINE void scalars(int twice, short minus, double half, float quarter, bool odd, enum Colour colour,
                      char letter) {
  USE_REAL(half);
  USE_REAL(quarter);
  inlined(twice, minus);
  USE_REAL(half);
  USE(odd);
  USE(colour);
  USE(letter);
}

NOINLINE void on_stack(long k, int twice, short minus, unsigned long huge, bool odd, char letter,
                       long seventh, long eighth) {
  work(k);
  USE(twice + minus + huge + odd + letter + seventh + eighth);
}

NOINLINE void strings(const char* word, const char* label, const char* heap, const char* null) {
  work(kFirst + (label[1] - '1') * 100 + (label[2] - '0') * 10 + label[3] - '0');
  USE(word);
  USE(label);
  USE(heap);
  USE(null);
}

NOINLINE void structures(struct Pair pair, struct Flags flags) {
  work(pair.whole);
  USE(pair.whole);
  USE_REAL(pair.real);
  USE(flags.low + flags.negative + flags.tag[0]);
}

// Nothing keeps these during the call, so only the caller's call site knows them.
NOINLINE void forgetful(long forgotten, int constant) {
  USE(constant);
  work(forgotten - 3);
  USE(0);
}

// The call site of this tells nothing of the function that it jumps to.
NOINLINE void jumper(long shifted, int constant) { forgetful(shifted - 4, constant); }

NOINLINE void pong(long k);

// Nor does it of a later turn of the same function.
NOINLINE void ping(long hop, long again) {
  if (again != 0) {
    pong(hop - 7);
  } else {
    work(hop - 9);
    USE(0);
  }
}

NOINLINE void pong(long k) { ping(k + 9, 0); }

NOINLINE void drive(long k) {
  static const char* const words[] = {"none", "say \"one\"\n", "two"};
  const enum Colour colour = k % 3 == 0 ? red : k % 3 == 1 ? green : blue;
  const char letter = (char)('a' + k % 26);
  char label[8];
  memcpy(label, labels[k - kFirst], sizeof label);
  memcpy(heap_text, label, sizeof label);
  scalars((int)(2 * k), (short)-k, (double)k + 0.5, (float)k / 4, k % 2, colour, letter);
  on_stack(k, (int)(2 * k), (short)-k, -(unsigned long)k, k % 2, letter, k + 70, k + 80);
  strings(words[k % 3], label, heap_text, NULL);
  structures((struct Pair){k, (double)k + 0.5}, (struct Flags){k % 8, (int)-k, "ab"});
  forgetful(k + 3, 42);
  jumper(k + 7, 42);
  ping(k + 7, 1);
  USE(k);
}

int main(void) {
  heap_text = malloc(8);
  for (int at = 0; at < kCount; ++at) snprintf(labels[at], sizeof labels[at], "n%d", kFirst + at);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  puts("ready");
  fflush(stdout);
  for (long turn = 0;; ++turn) drive(kFirst + turn % kCount);
}
