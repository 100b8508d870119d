#include "stackshot/arch/stop_effects.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "stackshot/arch/syscalls.hpp"

namespace stackshot::arch {
namespace {

using Effect = StopEffect::Kind;
using Data = StopEffect::Data;
using Form = StopEffect::Timeout;

// vmsplice, tee and getdents are not here: they give what there is room for, with a stop or without.
constexpr auto kStopEffects = std::to_array<StopEffect>({
    {.number = SYS_read, .kind = Effect::receive},
    {.number = SYS_readv, .kind = Effect::receive, .data = Data::vector},
    {.number = SYS_pread64, .kind = Effect::receive, .offset = 3},
    {.number = SYS_preadv, .kind = Effect::receive, .data = Data::vector, .offset = 3},
    {.number = SYS_preadv2, .kind = Effect::receive, .data = Data::vector, .offset = 3, .file_flags = 5},
    {.number = SYS_recvfrom, .kind = Effect::receive, .message_flags = 3},
    {.number = SYS_recvmsg, .kind = Effect::receive, .data = Data::message, .message_flags = 2},
    {.number = SYS_recvmmsg, .kind = Effect::receive, .data = Data::messages, .message_flags = 3},

    {.number = SYS_write, .kind = Effect::send},
    {.number = SYS_writev, .kind = Effect::send, .data = Data::vector},
    {.number = SYS_pwrite64, .kind = Effect::send, .offset = 3},
    {.number = SYS_pwritev, .kind = Effect::send, .data = Data::vector, .offset = 3},
    {.number = SYS_pwritev2, .kind = Effect::send, .data = Data::vector, .offset = 3, .file_flags = 5},
    {.number = SYS_sendto, .kind = Effect::send, .message_flags = 3},
    {.number = SYS_sendmsg, .kind = Effect::send, .data = Data::message, .message_flags = 2},
    {.number = SYS_sendmmsg, .kind = Effect::send, .data = Data::messages, .message_flags = 3},

    {.number = SYS_getrandom, .kind = Effect::random},
    {.number = SYS_sendfile, .kind = Effect::copy, .destination = 0, .length = 3},
    {.number = SYS_copy_file_range, .kind = Effect::copy, .destination = 2, .length = 4},
    {.number = SYS_splice, .kind = Effect::splice, .destination = 2, .length = 4},
    {.number = SYS_io_getevents, .kind = Effect::events, .timeout = 4},
    {.number = SYS_io_pgetevents, .kind = Effect::events, .timeout = 4, .kernel_restarts = true},

    {.number = SYS_epoll_pwait, .kind = Effect::wait, .timeout = 3, .timeout_form = Form::milliseconds},
    {.number = SYS_epoll_pwait2, .kind = Effect::wait, .timeout = 3},
    {.number = SYS_rt_sigtimedwait, .kind = Effect::wait, .timeout = 2},
    {.number = SYS_semop, .kind = Effect::wait},
    {.number = SYS_semtimedop, .kind = Effect::wait, .timeout = 3},
    {.number = SYS_io_uring_enter,
     .kind = Effect::wait,
     .timeout = 4,
     .timeout_form = Form::in_ring_arguments},
    {.number = SYS_connect, .kind = Effect::wait},
    {.number = SYS_accept, .kind = Effect::accept},
    {.number = SYS_accept4, .kind = Effect::accept},
    {.number = SYS_fallocate, .kind = Effect::allocate},
    {.number = SYS_bpf, .kind = Effect::refused},

    {.number = SYS_futex, .kind = Effect::resumed},
    {.number = SYS_futex_waitv, .kind = Effect::resumed},
    {.number = SYS_nanosleep, .kind = Effect::resumed},
    {.number = SYS_clock_nanosleep, .kind = Effect::resumed},
    {.number = SYS_ppoll, .kind = Effect::resumed},
    {.number = SYS_pselect6, .kind = Effect::resumed},
    {.number = SYS_rt_sigsuspend, .kind = Effect::resumed},
    {.number = SYS_wait4, .kind = Effect::resumed},
    {.number = SYS_waitid, .kind = Effect::resumed},
    {.number = SYS_restart_syscall, .kind = Effect::resumed},
#ifdef SYS_poll  // Newer architectures have only the successors of these.
    {.number = SYS_poll, .kind = Effect::resumed},
    {.number = SYS_select, .kind = Effect::resumed},
    {.number = SYS_pause, .kind = Effect::resumed},
    {.number = SYS_epoll_wait, .kind = Effect::wait, .timeout = 3, .timeout_form = Form::milliseconds},
#endif
});

}  // namespace

const StopEffect& stop_effect_on(long number) {
  static constexpr StopEffect kNone;
  const auto* row = std::ranges::find(kStopEffects, number, &StopEffect::number);
  return row != kStopEffects.end() ? *row : kNone;
}

bool stop_is_invisible(const Syscall& call) { return stop_effect_on(call.number).kind == Effect::resumed; }

}  // namespace stackshot::arch
