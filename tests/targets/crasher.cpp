// Three threads wait and one spins. A fifth crashes, in the way that the argument names, at a line of input.

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>

#include "target.hpp"

namespace {

std::atomic<int> started;
int* volatile nowhere;
void (*volatile no_function)();

NOINLINE void doze() {
  ++started;
  pause();  // @doze
  KEEP_FRAME();
}

NOINLINE void spin() {
  for (++started;;) KEEP_FRAME();
}

NOINLINE void store() {
  *nowhere = 1;  // @store
}

NOINLINE int descend(int depth) {
  volatile char room[400];
  room[0] = 0;
  return depth < 0 ? 0 : descend(depth + 1) + room[0];
}

NOINLINE void give_up(int /*signal*/) {
  std::abort();  // @abort
}

void handle_on_own_stack() {
  const stack_t stack{std::malloc(1 << 16), 0, 1 << 16};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_handler = give_up;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
}

/// The stack is the lowest part of 10 GiB, which take no room in memory or on disk.
void store_from_huge_heap() {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = mmap(nullptr, std::size_t{10} << 30, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  context.uc_stack.ss_size = 1 << 16;
  makecontext(&context, store, 0);
  setcontext(&context);
}

NOINLINE void crash(std::string_view how) {
  ++started;
  wait_for_line();
  if (how == "huge") store_from_huge_heap();
  if (how == "handler") handle_on_own_stack();
  if (how == "abort") give_up(0);     // @give_up
  if (how == "overflow") descend(0);  // @overflow
  if (how == "call") no_function();   // @call
  store();                            // @crash
  KEEP_FRAME();
}

}  // namespace

int main(int /*argc*/, char** argv) {
  for (int count = 0; count < 3; ++count) std::thread(doze).detach();
  std::thread(spin).detach();
  std::thread crashing(crash, argv[1]);
  while (started < 5) usleep(100);
  ready();
  crashing.join();  // @join
}
