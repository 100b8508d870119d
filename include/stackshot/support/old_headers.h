// What the headers of glibc 2.17 and Linux 3.10 lack. Only where it is needed, the build puts this before each
// source. It says nothing of the kernel that the program will run on, so each use still has to allow for failure.

#ifndef STACKSHOT_OLD_HEADERS_H
#define STACKSHOT_OLD_HEADERS_H

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "newer_syscalls.h"

#ifndef F_OFD_GETLK
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#endif

#ifndef O_TMPFILE
#define O_TMPFILE (020000000 | O_DIRECTORY)
#endif

#ifndef NT_FILE
#define NT_FILE 0x46494c45
#endif

#ifndef NT_PRFPREG
#define NT_PRFPREG NT_FPREGSET
#endif

#ifdef __cplusplus

#ifndef PTRACE_GETSIGMASK
#define PTRACE_GETSIGMASK static_cast<__ptrace_request>(0x420a)
#define PTRACE_SETSIGMASK static_cast<__ptrace_request>(0x420b)
#endif

#if !__GLIBC_PREREQ(2, 26)
#define PTRACE_EVENT_STOP 128
#endif

#if !__GLIBC_PREREQ(2, 27)
#define MFD_CLOEXEC 1U
inline int memfd_create(const char* name, unsigned flags) {
  return static_cast<int>(syscall(SYS_memfd_create, name, flags));
}
#endif

#if !__GLIBC_PREREQ(2, 30)
inline pid_t gettid() { return static_cast<pid_t>(syscall(SYS_gettid)); }
inline int tgkill(pid_t process, pid_t thread, int signal) {
  return static_cast<int>(syscall(SYS_tgkill, process, thread, signal));
}
inline ssize_t getdents64(int folder, void* entries, size_t size) { return syscall(SYS_getdents64, folder, entries, size); }
#endif

#endif
#endif
