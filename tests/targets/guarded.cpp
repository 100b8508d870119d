// "undumpable" waits where only root may trace it. "no-ptrace COMMAND..." runs a command under a seccomp
// filter like a container's.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <cerrno>

#include "target.hpp"

int main(int argc, char** argv) {
  if (argc == 2) {
    prctl(PR_SET_DUMPABLE, 0);
    ready();
    return wait_for_line() ? 1 : 0;
  }
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{4, rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
  return execv(argv[2], argv + 2);
}
