// Calls as glibc 2.41 makes them, with the number as an argument. Built with LIBRARY, it is that libc.so.6.

#include <dlfcn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#ifdef LIBRARY

__attribute__((noipa)) static long enter(long first, long second, long third, long fourth, long fifth,
                                         long sixth, long number) {
  asm volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
  return number + fourth + fifth + sixth;
}

long fill(char* buffer, long size) { return enter((long)buffer, size, 0, 0, 0, 0, SYS_getrandom); }

#else

int main(void) {
  static char buffer[1 << 20];
  long (*fill)(char*, long) = dlsym(dlopen("./newer/libc.so.6", RTLD_NOW), "fill");
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  puts("ready");
  fflush(stdout);
  while (fill(buffer, sizeof buffer) > 0) {
  }
}

#endif
