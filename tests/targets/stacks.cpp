// Sits for good in the kind of stack that the argument names.

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstring>
#include <string>

#include <vector>

#include "target.hpp"

#ifdef __aarch64__
#define ILLEGAL "udf 0"
#define ENDLESS_LOOP "\0\0\0\x14"
#else
#define ILLEGAL "ud2"
#define ENDLESS_LOOP "\xeb\xfe"
#endif

volatile bool forever = true;

/// Says "ready" only once the stack is built.
NOINLINE void sit() {
  ready();
  while (forever) {
  }
}

NOINLINE void in_vdso() {
  ready();
  for (timespec time{}; forever;) clock_gettime(CLOCK_MONOTONIC, &time);  // @vdso
}

NOINLINE void handler(int /*signal*/) {
  sit();  // @handler
  KEEP_FRAME();
}

NOINLINE void interrupted(int flags) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(SIGILL, &action, nullptr);
  // The first instruction of its line: one byte back is another line.
  asm volatile(ILLEGAL);  // @interrupted
}

NOINLINE void on_alternate_stack(char* memory, std::size_t size) {
  const stack_t stack{memory, 0, size};
  sigaltstack(&stack, nullptr);
  interrupted(SA_ONSTACK);
  KEEP_FRAME();
}

NOINLINE void recurse(int depth) {
  volatile char frame[200] = {};
  depth == 1 ? sit() : recurse(depth - 1);
  frame[0] = frame[1];
}

template <std::size_t Bytes>
NOINLINE void large_frame() {
  char frame[Bytes];
  asm volatile("" : : "r"(frame) : "memory");
  sit();
  KEEP_FRAME();
}

[[noreturn]] NOINLINE void never_returns() {
  for (;;) sit();
}

NOINLINE void ends_in_a_call() {
  never_returns();  // @noreturn
}

inline __attribute__((always_inline)) void inlined_helper() {
  sit();  // @helper
  KEEP_FRAME();
}

template <typename Function>
NOINLINE void call_back(Function function) {
  function();  // @call-back
}

NOINLINE void with_lambdas() {
  const auto outer = []() NOINLINE {
    const auto inner = []() __attribute__((always_inline)) {
      inlined_helper();  // @inner
    };
    inner();  // @outer
  };
  call_back([&] {
    outer();  // @passed
    KEEP_FRAME();
  });
  KEEP_FRAME();
}

// Assembly with no unwind table: one that leaves the stack alone, one with a frame pointer, and one that has
// pushed a return address which is none of its own. Then one whose table is wrong.
#ifdef __aarch64__
asm(R"(
  .text
  .type bare_assembly, @function
bare_assembly: b bare_assembly
  ret
  .type framed_assembly, @function
framed_assembly: stp x29, x30, [sp, -16]!; mov x29, sp; sub sp, sp, 64; mov x30, 0
1: b 1b
  ret
  .type decoy_assembly, @function
decoy_assembly: str x30, [sp, -16]!; stp x0, x0, [sp, -16]!; mov x29, sp; mov x30, x0
2: b 2b
  ret
  .type miscounted_assembly, @function
miscounted_assembly: .cfi_startproc
  str x30, [sp, -16]!; bl own_label
3: cbnz x30, 3b
  ldr x30, [sp], 16; ret
  .cfi_endproc
own_label: ret
)");
#else
asm(R"(
  .text
  .type bare_assembly, @function
bare_assembly: jmp bare_assembly
  ret
  .type framed_assembly, @function
framed_assembly: push %rbp; mov %rsp, %rbp; sub $64, %rsp; movq $0, (%rsp)
1: jmp 1b
  ret
  .type decoy_assembly, @function
decoy_assembly: push %rdi; push %rdi; mov %rsp, %rbp
2: jmp 2b
  ret
  .type miscounted_assembly, @function
miscounted_assembly: .cfi_startproc
  push $0x1234
3: test %rsp, %rsp; jnz 3b
  pop %rax; ret
  .cfi_endproc
)");
#endif
extern "C" void bare_assembly();
extern "C" void framed_assembly();
extern "C" void miscounted_assembly();
extern "C" void decoy_assembly(void* decoy);

NOINLINE void* own_return_address() { return __builtin_return_address(0); }

NOINLINE void* innocent_bystander() {
  void* address = own_return_address();
  KEEP_FRAME();
  return address;
}

NOINLINE void calls_assembly(char kind) {
  void* decoy = innocent_bystander();
  ready();
  if (kind == 'b') bare_assembly();
  if (kind == 'f') framed_assembly();
  if (kind == 'm') miscounted_assembly();
  decoy_assembly(decoy);
  KEEP_FRAME();
}

NOINLINE void in_jit_code() {
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(page, ENDLESS_LOOP, sizeof ENDLESS_LOOP);
  __builtin___clear_cache(static_cast<char*>(page), static_cast<char*>(page) + sizeof ENDLESS_LOOP);
  ready();
  reinterpret_cast<void (*)()>(page)();
}

void (*volatile null_function)() = nullptr;

NOINLINE void calls_null() {
  signal(SIGSEGV, handler);
  null_function();  // @null-call
  KEEP_FRAME();
}

NOINLINE void smashed(const void* return_address) {
  static_cast<const void* volatile*>(__builtin_frame_address(0))[1] = return_address;
  sit();
  KEEP_FRAME();
}

NOINLINE void looped_frame() {
  void* volatile* frame = static_cast<void* volatile*>(__builtin_frame_address(0));
  frame[0] = __builtin_frame_address(0);
  sit();
  KEEP_FRAME();
}

NOINLINE void above_looped_frame() {
  asm volatile("" : : "r"(__builtin_frame_address(0)));
  looped_frame();
  KEEP_FRAME();
}

NOINLINE void in_coroutine() {
  std::vector<char> stack(1 << 16);
  ucontext_t context, back;
  getcontext(&context);
  context.uc_stack = {stack.data(), 0, stack.size()};
  makecontext(&context, sit, 0);
  swapcontext(&back, &context);
}

void on_stack_of(std::size_t bytes, void (*function)()) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  pthread_t thread;
  const auto start = [](void* call) -> void* { return reinterpret_cast<void (*)()>(call)(), nullptr; };
  pthread_create(&thread, &attributes, start, reinterpret_cast<void*>(function));
  pthread_join(thread, nullptr);
}

int main(int /*argc*/, char** argv) {
  constexpr std::size_t kMiB = 1 << 20;
  char own[1 << 15];  // A perf event copies twice as much, but not past these untouched pages.
  const std::string mode = argv[1];
  if (mode == "vdso") in_vdso();
  if (mode == "handler") interrupted(0);
  if (mode == "alternate") on_alternate_stack(std::vector<char>(32 * kMiB).data(), sizeof own);
  if (mode == "alternate-on-own-stack") on_alternate_stack(own, sizeof own);
  if (mode == "deep") recurse(10'000);
  if (mode == "too-deep") on_stack_of(64 * kMiB, [] { recurse(120'000); });
  if (mode == "large") large_frame<6 * kMiB>();
  if (mode == "too-large") on_stack_of(400 * kMiB, large_frame<300 * kMiB>);
  if (mode == "noreturn") ends_in_a_call();
  if (mode == "lambdas") with_lambdas();
  if (mode.ends_with("-assembly")) calls_assembly(mode[0]);
  if (mode == "null-call") calls_null();
  if (mode == "jit") in_jit_code();
  if (mode == "smashed-zero") smashed(nullptr);
  if (mode == "smashed-data") smashed(own);
  if (mode == "smashed-code") smashed(reinterpret_cast<const char*>(&innocent_bystander) + 1);
  if (mode == "looped") above_looped_frame();
  if (mode == "coroutine") in_coroutine();
  return 1;
}
