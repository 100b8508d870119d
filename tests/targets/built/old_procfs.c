// Preloaded into the sampler, this shows it the procfs of a Linux 3.10 that was built with the fewest
// options.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((constructor)) static void spare_children(void) {
  if (strcmp(program_invocation_short_name, "stackshot") == 0) unsetenv("LD_PRELOAD");
}

static int is_like(const char* pattern, const char* path) { return fnmatch(pattern, path, 0) == 0; }

static int is_hidden(const char* path) {
  const char* patterns[] = {"*task/*/children", "*/schedstat", "task/*/io",
                            "task/*/net/*",     "map_files/*", "/proc/thread-self*"};
  for (size_t at = 0; at < sizeof patterns / sizeof *patterns; ++at) {
    if (is_like(patterns[at], path)) return errno = ENOENT;
  }
  return 0;
}

static int open_unless_hidden(int folder, const char* path, int flags, va_list more) {
  return is_hidden(path)
             ? -1
             : (int)syscall(SYS_openat, folder, path, flags, flags & O_CREAT ? va_arg(more, int) : 0);
}

int openat(int folder, const char* path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  const int file = open_unless_hidden(folder, path, flags, more);
  va_end(more);
  return file;
}

int open(const char* path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  const int file = open_unless_hidden(AT_FDCWD, path, flags, more);
  va_end(more);
  return file;
}

int access(const char* path, int mode) {
  return is_hidden(path) ? -1 : (int)syscall(SYS_faccessat, AT_FDCWD, path, mode);
}

static char* skip_words(char* text, int count) {
  while (text != NULL && count-- > 0) text = strchr(text + 1, ' ');
  return text;
}

/// The space before the stack pointer in a `syscall` file, where the thread waits in a call.
static char* stack_pointer_in(char* text) { return skip_words(text, 7); }

static unsigned long true_stack_pointer(char* stat_path) {
  char text[256] = "";
  strcpy(strrchr(stat_path, '/'), "/syscall");
  const int file = open(stat_path, O_RDONLY);
  syscall(SYS_read, file, text, sizeof text - 1);
  close(file);
  const char* word = stack_pointer_in(text);
  // One that runs shows that of its last call.
  if (is_like("running*", text)) return (unsigned long)text;
  return word != NULL ? strtoul(word, NULL, 16) : 0;
}

static void replace_word(char* space, const char* format, unsigned long value) {
  char rest[1024];
  snprintf(rest, sizeof rest, "%s", skip_words(space, 1));
  sprintf(space + 1, format, value, rest);
}

static ssize_t make_old(int file, char* text, ssize_t size, size_t room) {
  char link[32], path[PATH_MAX] = "";
  if (size <= 0 || (size_t)size + 32 > room) return size;
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 16) < 0 || !is_like("/proc/*/s[ty]*", path)) return size;
  text[size] = '\0';
  char* word = NULL;
  if (is_like("*/status", path) && (word = strstr(text, "NSpid:")) != NULL) *word = '-';
  // The stack pointer of a call is in `stat`. That in `syscall` is left from an earlier moment.
  if (is_like("*/syscall", path) && (word = stack_pointer_in(text)) != NULL)
    replace_word(word, "0x%lx%s", strtoul(word, NULL, 16) - 64);
  if (is_like("*/stat", path) && (word = skip_words(strrchr(text, ')'), 27)) != NULL)
    replace_word(word, "%lu%s", true_stack_pointer(path));
  return (ssize_t)strlen(text);
}

ssize_t read(int file, void* buffer, size_t room) {
  return make_old(file, buffer, syscall(SYS_read, file, buffer, room), room);
}

ssize_t pread(int file, void* buffer, size_t room, off_t offset) {
  return make_old(file, buffer, syscall(SYS_pread64, file, buffer, room, offset), room);
}
