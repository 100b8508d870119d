// Usage: old_kernel MODE COMMAND...
// Runs a command without the system calls and flags that came after Linux 3.10. "linux-3.10" says that they
// do not exist. "old-docker" says that they are forbidden, as profiles that knew no better did.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstddef>
#include <string_view>
#include <vector>

#include "target.hpp"

namespace {

constexpr unsigned kNewestCall = SYS_finit_module;

std::vector<sock_filter> rules;

void load(std::size_t offset) {
  rules.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<unsigned>(offset)));
}

void fail_if(unsigned short comparison, unsigned value, unsigned error) {
  rules.push_back(BPF_JUMP(static_cast<unsigned short>(BPF_JMP | comparison | BPF_K), value, 0, 1));
  rules.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error));
}

void refuse_argument(unsigned call, std::size_t argument, unsigned short comparison, unsigned value) {
  load(offsetof(seccomp_data, nr));
  rules.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3));
  load(offsetof(seccomp_data, args) + argument * sizeof(__u64));
  fail_if(comparison, value, EINVAL);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const unsigned error = std::string_view(argv[1]) == "old-docker" ? EPERM : ENOSYS;
  load(offsetof(seccomp_data, nr));
  fail_if(BPF_JGT, kNewestCall, error);
  // A kernel of any age can be built without these.
  for (const unsigned call : {SYS_process_vm_readv, SYS_perf_event_open}) fail_if(BPF_JEQ, call, error);
  refuse_argument(SYS_waitid, 3, BPF_JSET, __WALL | __WNOTHREAD);
  for (const unsigned command : {F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW})
    refuse_argument(SYS_fcntl, 1, BPF_JEQ, command);
  refuse_argument(SYS_openat, 2, BPF_JSET, O_TMPFILE & ~O_DIRECTORY);
  rules.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));

  const sock_fprog filter{static_cast<unsigned short>(rules.size()), rules.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
    execv(argv[2], argv + 2);
  std::perror("old_kernel");
  return 1;
}
