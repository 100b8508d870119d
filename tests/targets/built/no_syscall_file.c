// Preloaded into the sampler, this hides each thread's `syscall` file, which gVisor does not have.

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int openat(int folder, const char* path, int flags, int mode) {
  if (strstr(path, "/syscall") == NULL) return (int)syscall(SYS_openat, folder, path, flags, mode);
  errno = ENOENT;
  return -1;
}
