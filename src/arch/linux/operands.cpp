#include "stackshot/arch/operands.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>

namespace stackshot::arch {

// The order of the arguments is that of each call's page in section 2 of the manual.
Operands operands_of(const Syscall& call) {
  const auto [first, second, third, fourth, fifth, sixth] = call.arguments;
  const auto descriptor = static_cast<int>(first);
  switch (call.number) {
    case SYS_read:
    case SYS_pread64:
    case SYS_write:
    case SYS_pwrite64:
    case SYS_recvfrom:
    case SYS_readahead:
    case SYS_tee:
      return {.descriptor = descriptor, .bytes = third};
    case SYS_sendto:
      return {.descriptor = descriptor,
              .socket_address = {fifth, fifth + static_cast<std::uint32_t>(sixth)},
              .bytes = third};
    case SYS_sendfile:
    case SYS_fallocate:
      return {.descriptor = descriptor, .bytes = fourth};
    case SYS_splice:
    case SYS_copy_file_range:
      return {.descriptor = descriptor, .bytes = fifth};
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_writev:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_vmsplice:
      return {.descriptor = descriptor, .iovecs = {second, second + third * sizeof(iovec)}};
    case SYS_sendmsg:
    case SYS_recvmsg:
      return {.descriptor = descriptor, .msghdr = second};
    case SYS_getrandom:
      return {.bytes = second};
    case SYS_connect:
    case SYS_bind:
      return {.socket_address = {second, second + static_cast<std::uint32_t>(third)}};
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
      return {.lone_pollfd = second == 1 ? std::optional(first) : std::nullopt};
    case SYS_sendmmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_syncfs:
    case SYS_sync_file_range:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_ioctl:
    case SYS_lseek:
    case SYS_fstat:
    case SYS_fstatfs:
    case SYS_ftruncate:
#ifdef SYS_getdents
    case SYS_getdents:
#endif
    case SYS_getdents64:
    case SYS_fadvise64:
    case SYS_fchmod:
    case SYS_fchown:
    case SYS_shutdown:
      return {.descriptor = descriptor};
#ifdef SYS_open  // Newer architectures have only the calls that end in "at".
    case SYS_open:
    case SYS_creat:
    case SYS_stat:
    case SYS_lstat:
    case SYS_access:
    case SYS_readlink:
    case SYS_unlink:
    case SYS_rename:
    case SYS_link:
    case SYS_mkdir:
    case SYS_rmdir:
    case SYS_chmod:
    case SYS_chown:
#endif
    case SYS_statfs:
    case SYS_chdir:
    case SYS_truncate:
    case SYS_getxattr:
    case SYS_lgetxattr:
      return {.path = first};
    case SYS_openat:
    case SYS_openat2:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_faccessat:
    case SYS_faccessat2:
    case SYS_readlinkat:
    case SYS_unlinkat:
    case SYS_renameat:
    case SYS_renameat2:
    case SYS_linkat:
    case SYS_mkdirat:
    case SYS_fchmodat:
    case SYS_fchownat:
    case SYS_utimensat:
      // The descriptor is the object where the path is empty.
      return {.descriptor = descriptor, .path = second};
    default:
      return {};
  }
}

}  // namespace stackshot::arch
