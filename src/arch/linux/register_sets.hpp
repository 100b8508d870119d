#pragma once

#include <sys/ptrace.h>
#include <sys/types.h>
#include <sys/uio.h>

namespace stackshot::arch {

/// False also where the kernel's layout has another size, as for a 32-bit thread.
template <typename Layout>
bool transfer_registers(__ptrace_request request, pid_t tid, long set, Layout& registers) {
  iovec place{&registers, sizeof registers};
  return ::ptrace(request, tid, set, &place) == 0 && place.iov_len == sizeof registers;
}

}  // namespace stackshot::arch
