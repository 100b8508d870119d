// What the static program has in place of parts of glibc. `build` has the linker send each call of NAME to
// __wrap_NAME.

#include <errno.h>
#include <stddef.h>

// A library of the machine that we run on would bring in that machine's glibc beside ours.
void* __wrap_dlopen(const char* path, int flags) { return NULL; }

// The same goes for the modules that look users up. Only glob() asks, for a ~ that it is never told to
// expand.
int __wrap_getpwnam_r(const char* name, void* entry, char* buffer, size_t size, void** found) {
  *found = NULL;
  return ENOENT;
}

// Older Docker refuses clone3 with EPERM, and glibc goes on to clone only after ENOSYS. No thread could
// start.
int __wrap___clone3(void) {
  errno = ENOSYS;
  return -1;
}
