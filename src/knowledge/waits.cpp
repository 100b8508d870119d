#include "stackshot/knowledge/waits.hpp"

#include <array>
#include <map>
#include <utility>

#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/support/pattern.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// What a transfer waits for depends on the descriptor. proc_pid_fd(5) gives the forms of its name.
Blocker blocker_of_descriptor(std::string_view name) {
  if (name.starts_with("pipe:")) return Blocker::pipe;
  if (name.starts_with("anon_inode:") || name.starts_with("/dev/tty") || name.starts_with("/dev/pts/"))
    return Blocker::event;
  return name.starts_with('/') && !name.starts_with("/dev/") ? Blocker::disk : Blocker::pause;
}

}  // namespace

WaitCall wait_call_of(std::string_view plain_name) {
  // glibc's own names for a function start with underscores or __GI_, and may end in a version.
  const auto names = [](const std::string& text) { return Pattern("^_*(GI_+)?(" + text + ")(@.*)?$"); };
  static const std::array<std::pair<WaitCall, Pattern>, 6> calls = {{
      {WaitCall::lock,
       names(R"(pthread_(mutex|rwlock)_(timed|clock)?(rd|wr)?lock\w*|lll_lock_wait\w*|mtx_lock)")},
      {WaitCall::timed, names(R"((new_)?(pthread_cond|cnd|sem)_(timed|clock)wait\d*)"
                              R"(|std::__atomic_futex_unsigned_base::_M_futex_wait_until_steady)")},
      {WaitCall::condition, names(R"((new_)?(pthread_(cond|barrier)|cnd|sem)_wait)"
                                  R"(|std::__atomic_futex_unsigned_base::_M_futex_wait_until)")},
      {WaitCall::join, names(R"(pthread_(clock|timed)?join\w*|thrd_join|threading\.(Thread\.)?join)")},
      {WaitCall::child, names(R"(subprocess\.(Popen\.)?(wait|communicate)|system2?)")},
      {WaitCall::spin,
       names(
           R"(pthread_spin_lock|(sched|pthread|thrd)_yield|omp_set_(nest_)?lock_?)"
           R"(|GOMP_(critical(_name)?|atomic|ordered)_start|GOMP_task(wait|group_end))"
           R"(|GOMP_(single_copy_start|doacross_\w*wait)|kmp_acquire_\w+lock\w*|kmpc_set_(nest_)?lock)"
           R"(|kmpc_(critical\w*|ordered|omp_taskwait|end_taskgroup|doacross_wait)|blas_thread_server|exec_blas_async_wait)"
           R"(|tbb::.*::(receive_or_steal_task|stealing_loop_backoff::pause|r1::(execute_and_)?wait))")},
  }};
  if (plain_name == kGilWait) return WaitCall::lock;
  for (const auto& [call, pattern] : calls) {
    if (pattern.matches(plain_name)) return call;
  }
  return WaitCall::none;
}

Blocker blocker_of(const Recording& recording, const Sample& sample) {
  static const auto blockers = [] {
    std::map<std::string_view, Blocker> table;
    const auto add = [&](Blocker blocker, std::string_view calls) {
      for (const std::string_view call : split(calls, ' ')) table[call] = blocker;
    };
    add(Blocker::thread, "futex futex_wait futex_waitv");
    add(Blocker::child, "wait4 waitid");
    add(Blocker::spawn, "vfork clone clone3");
    add(Blocker::file_lock, "flock fcntl");
    add(Blocker::sleep, "nanosleep clock_nanosleep");
    add(Blocker::pipe,
        "read readv write writev splice tee vmsplice msgrcv msgsnd semop semtimedop mq_timedreceive");
    add(Blocker::poll, "poll ppoll select pselect6");
    add(Blocker::request, "accept accept4 epoll_wait epoll_pwait epoll_pwait2 io_uring_enter io_getevents");
    add(Blocker::event, "pause rt_sigtimedwait rt_sigsuspend");
    add(Blocker::pause,
        "restart_syscall connect ioctl recvfrom recvmsg "
        "recvmmsg sendto sendmsg sendmmsg");
    return table;
  }();
  // After a stop, a wait with a time limit has one name for all. Only a futex's then has a holder.
  if (sample.waits_for && (!sample.syscall || recording.syscalls[*sample.syscall] == "restart_syscall"))
    return Blocker::thread;
  const auto found = sample.syscall ? blockers.find(recording.syscalls[*sample.syscall]) : blockers.end();
  if (found == blockers.end()) return Blocker::disk;
  if (found->second == Blocker::poll && sample.object &&
      recording.objects[*sample.object].name.starts_with("pipe:"))
    return Blocker::pipe;
  return found->second == Blocker::pipe && sample.object
             ? blocker_of_descriptor(recording.objects[*sample.object].name)
             : found->second;
}

bool is_input_call(std::string_view syscall) {
  return syscall.find("read") != std::string_view::npos || syscall.starts_with("recv");
}

}  // namespace stackshot
