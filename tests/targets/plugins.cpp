// Loads each library that the arguments name in turn, at the same address, works in it, and unloads it.

#include <dlfcn.h>

#include "target.hpp"

NOINLINE void use(const char* path, const char* entry) {
  void* library = dlopen(path, RTLD_NOW);
  reinterpret_cast<void (*)(long)>(dlsym(library, entry))(300'000);
  dlclose(library);
}

NOINLINE void use_red(const char* path) {
  use(path, "plugin_red");
  asm volatile("# red");
}

NOINLINE void use_tan(const char* path) {
  use(path, "plugin_tan");
  asm volatile("# tan");
}

int main(int /*argc*/, char** argv) {
  ready();
  for (;;) {
    use_red(argv[1]);
    use_tan(argv[2]);
  }
}
