// "undumpable" waits where only root may trace it. The other modes run a command under a seccomp filter that
// stands for a container's or for an old kernel: "no-ptrace", "no-perf", "no-process_vm_readv" or
// "old-waitid", then COMMAND...

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstddef>
#include <string_view>

#include "target.hpp"

int main(int argc, char** argv) {
  if (argc == 2) {
    prctl(PR_SET_DUMPABLE, 0);
    ready();
    return wait_for_line() ? 1 : 0;
  }
  const std::string_view mode = argv[1];
  const bool by_flag = mode == "old-waitid";
  const unsigned call = by_flag               ? SYS_waitid
                        : mode == "no-perf"   ? SYS_perf_event_open
                        : mode == "no-ptrace" ? SYS_ptrace
                                              : SYS_process_vm_readv;
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, static_cast<unsigned char>(by_flag ? 0 : 2), 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[3])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, __WALL | __WNOTHREAD, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (by_flag ? EINVAL : EPERM)),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{6, rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
  return execv(argv[2], argv + 2);
}
