// A JIT that has one place for code. Arguments: how it names its code (map or object), then two object files
// whose functions are work_red and work_tan. It runs red, and at each line of input makes the other one.
// With a fourth argument it swaps them all the time, or `unsaid` names only the first.

#include <elf.h>
#include <poll.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <fstream>
#include <string>

#include "target.hpp"

struct Entry {
  Entry* next;
  Entry* previous;
  const char* object;
  std::uint64_t size;
};

struct Descriptor {
  std::uint32_t version;
  std::uint32_t action;
  Entry* relevant;
  Entry* volatile first;
};

Descriptor __jit_debug_descriptor = {1, 0, nullptr, nullptr};

using Work = void (*)(void (*)());

NOINLINE void called_back() {
  for (volatile int count = 0; count < 20'000;) count = count + 1;
}

NOINLINE void use_red(Work work) {
  work(called_back);
  asm volatile("nop");
}

NOINLINE void use_tan(Work work) {
  work(called_back);
  KEEP_FRAME();
}

/// Every object and its entry take the same place too, as they may with malloc.
void make(char* code, const char* path, const std::string& way, const char* name) {
  alignas(16) static char object[1 << 16];
  static Entry entry;
  __jit_debug_descriptor.first = nullptr;
  std::ifstream(path).read(object, sizeof object);
  const auto* header = reinterpret_cast<Elf64_Ehdr*>(object);
  auto* text = reinterpret_cast<Elf64_Shdr*>(object + header->e_shoff);
  while ((text->sh_flags & SHF_EXECINSTR) == 0) ++text;
  std::memcpy(code, object + text->sh_offset, text->sh_size);
  __builtin___clear_cache(code, code + text->sh_size);
  text->sh_addr = reinterpret_cast<std::uintptr_t>(code);
  entry = {nullptr, nullptr, object, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)};
  asm volatile("" : : : "memory");
  if (way == "object") __jit_debug_descriptor.first = &entry;
  if (way == "map") {
    std::ofstream("/tmp/perf-" + std::to_string(getpid()) + ".map", std::ios::app)
        << std::hex << text->sh_addr << ' ' << text->sh_size << ' ' << name << '\n';
  }
}

int main(int argc, char** argv) {
  const std::string option = argc > 4 ? argv[4] : "";
  auto* code = static_cast<char*>(
      mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (int round = 0;; ++round) {
    const bool is_red = round % 2 == 0;
    make(code, argv[is_red ? 2 : 3], round > 0 && option == "unsaid" ? "" : argv[1],
         is_red ? "work_red" : "work_tan");
    if (round == 0 || option != "swapping") ready();
    const double end = now() + 0.004;
    for (pollfd input{STDIN_FILENO, POLLIN, 0}; option == "swapping" ? now() < end : poll(&input, 1, 0) == 0;)
      (is_red ? use_red : use_tan)(reinterpret_cast<Work>(code));
    if (option != "swapping" && !wait_for_line()) return 0;
  }
}
