# Sets old_headers_options, which let the sources compile against a glibc and kernel headers as old as RHEL 7's.
# With recent ones there are none.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #include <sys/syscall.h>
  #include <unistd.h>
  int main() { return gettid() + SYS_futex_waitv; }
]] STACKSHOT_HAS_RECENT_HEADERS)
if(STACKSHOT_HAS_RECENT_HEADERS)
  return()
endif()

# The calls that we make, or that a target may be seen in: the name, the number on x86-64, and that on AArch64.
set(newer_syscalls
  sched_setattr 314 274  renameat2 316 276  getrandom 318 278  memfd_create 319 279  bpf 321 280  execveat 322 281
  membarrier 324 283  mlock2 325 284  copy_file_range 326 285  preadv2 327 286  pwritev2 328 287  statx 332 291
  io_pgetevents 333 292  io_uring_enter 426 426  pidfd_open 434 434  clone3 435 435  close_range 436 436
  openat2 437 437  pidfd_getfd 438 438  faccessat2 439 439  epoll_pwait2 441 441  futex_waitv 449 449)
set(definitions "")
while(newer_syscalls)
  list(POP_FRONT newer_syscalls name on_x86_64 on_aarch64)
  string(APPEND definitions "#ifndef __NR_${name}\n#define __NR_${name} ${on_${CMAKE_SYSTEM_PROCESSOR}}\n#endif\n"
                            "#ifndef SYS_${name}\n#define SYS_${name} __NR_${name}\n#endif\n")
endwhile()
file(CONFIGURE OUTPUT old_headers/newer_syscalls.h CONTENT "${definitions}")
set(old_headers_options
  -I${PROJECT_BINARY_DIR}/old_headers -include${PROJECT_SOURCE_DIR}/include/stackshot/support/old_headers.h)
