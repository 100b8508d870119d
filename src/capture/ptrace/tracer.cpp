#include "stackshot/capture/ptrace/tracer.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include <future>
#include <thread>

#include "stackshot/support/error.hpp"
#include "stackshot/support/signal_mask.hpp"

namespace stackshot {
namespace {

using namespace std::chrono_literals;

/// Ends the worker's wait. Nothing else sends it to a sampler, and its default is to be ignored.
constexpr int kNudge = SIGURG;
constexpr Duration kNudgeInterval = 10ms;

void listen_for_nudges() {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  ::sigaction(kNudge, &action, nullptr);
}

/// Spares each tracee the work of sending us a signal as it stops.
void ask_for_no_stop_signals() {
  struct sigaction action {};
  action.sa_flags = SA_NOCLDSTOP;
  ::sigaction(SIGCHLD, &action, nullptr);
}

/// Since Linux 6.12 a short time slice means an early turn, for any user. Older kernels ignore it.
/// An instant must fit in it, or we lose the processor while we hold a thread.
void prefer_prompt_wakeups() {
  if (::sched_getscheduler(0) != SCHED_OTHER) return;
  struct {
    std::uint32_t size = 48, policy = SCHED_OTHER;
    std::uint64_t flags = 0;
    std::int32_t nice = ::getpriority(PRIO_PROCESS, 0);
    std::uint32_t priority = 0;
    std::uint64_t slice_ns = 600'000, deadline = 0, period = 0;
  } attributes;
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

Tracer::Tracer(StackCopier& copier)
    : stopper_(copier, [this](const ThreadProbe& thread) { note_seized(thread); }),
      watchdog_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  ask_for_no_stop_signals();
  if (!watchdog_) throw Error("cannot make a timer: " + system_message(errno), "Check `ulimit -n`.");
}

void Tracer::repeat(const std::function<bool()>& step) {
  // Only the worker may take these, since only it knows when no thread is held.
  const BlockedSignals job_control(kJobControlSignals);
  resting_mask_ = job_control.before();
  ::sigdelset(&resting_mask_, kNudge);
  for (bool more = true; more;) {
    worker_is_done_ = worker_is_spent_ = false;
    worker_ = 0;
    std::future<bool> result = std::async(std::launch::async, [&] { return work(step); });
    for (std::uint64_t ticks = 0; !worker_is_done_;) {
      if (::read(watchdog_.get(), &ticks, sizeof ticks) > 0 && !worker_is_done_) unblock_worker();
    }
    more = result.get();
    set_watchdog({});
    // The join returns a moment before the kernel lets go of the thread's tracees.
    const Time deadline = Clock::now() + 1s;
    while (worker_is_spent_ && ::tgkill(::getpid(), worker_, 0) == 0 && Clock::now() < deadline)
      std::this_thread::yield();
  }
}

bool Tracer::work(const std::function<bool()>& step) {
  const auto say_done = [](Tracer* tracer) {
    tracer->worker_is_done_ = true;
    tracer->set_watchdog(1ns);
  };
  const std::unique_ptr<Tracer, decltype(say_done)> on_any_way_out(this);
  worker_ = ::gettid();
  listen_for_nudges();
  prefer_prompt_wakeups();
  ::pthread_sigmask(SIG_SETMASK, &resting_mask_, nullptr);
  while (step()) {
    if (worker_is_spent_) return true;
  }
  return false;
}

void Tracer::take(std::span<SnapshotRequest* const> requests) {
  if (requests.empty()) return;
  if (const std::lock_guard lock(mutex_); !worker_is_spent_) reapable_.clear();
  // A sampler that is suspended while it holds a thread would keep that thread stopped.
  block_signals(kJobControlSignals);
  set_watchdog(kNudgeInterval);
  worker_is_spent_ |= !stopper_.stop_each(requests);
  set_watchdog({});
  if (!worker_is_spent_) ::pthread_sigmask(SIG_SETMASK, &resting_mask_, nullptr);
}

void Tracer::note_seized(const ThreadProbe& thread) {
  // A leader holds up nothing, and if we launched it, its exit status is still needed.
  if (const std::lock_guard lock(mutex_); !thread.is_leader()) reapable_.push_back(thread.tid());
}

void Tracer::set_watchdog(Duration interval) const {
  const itimerspec setting{to_timespec(interval == Duration() ? interval : kNudgeInterval),
                           to_timespec(interval)};
  ::timerfd_settime(watchdog_.get(), 0, &setting, nullptr);
}

void Tracer::unblock_worker() {
  // An exec waits until the dead threads that we trace are reaped, and a seize waits for that exec.
  const std::lock_guard lock(mutex_);
  for (const pid_t tid : reapable_) {
    const auto thread = LiveProcess::open(tid);
    const auto stat =
        thread ? parse_stat(thread->read(fmt::format("task/{}/stat", tid)).value_or("")) : std::nullopt;
    if (stat && stat->state == 'Z') ::waitpid(tid, nullptr, WNOHANG | __WALL);
  }
  ::tgkill(::getpid(), worker_, kNudge);
}

}  // namespace stackshot
