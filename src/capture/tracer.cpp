#include "stackshot/capture/tracer.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "stackshot/support/signal_mask.hpp"

namespace stackshot {
namespace {

/// Ends the worker's wait. Nothing else sends it to a sampler, and its default is to be ignored.
constexpr int kNudge = SIGURG;
constexpr std::chrono::milliseconds kNudgeInterval{10};

void listen_only_for_nudges() {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  ::sigaction(kNudge, &action, nullptr);
  sigset_t others;
  ::sigfillset(&others);
  ::sigdelset(&others, kNudge);
  ::pthread_sigmask(SIG_SETMASK, &others, nullptr);
}

}  // namespace

void prefer_prompt_wakeups() {
  if (::sched_getscheduler(0) != SCHED_OTHER) return;
  // Since Linux 6.12 a short time slice means an early turn. Older kernels ignore it.
  struct {
    std::uint32_t size = 48, policy = SCHED_OTHER;
    std::uint64_t flags = 0;
    std::int32_t nice = ::getpriority(PRIO_PROCESS, 0);
    std::uint32_t priority = 0;
    std::uint64_t slice_ns = 300'000, deadline = 0, period = 0;
  } attributes;
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

Tracer::~Tracer() {
  if (!worker_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    state_ = State::dismissed;
  }
  changed_.notify_all();
  worker_.join();
}

void Tracer::stop_each(std::span<StopRequest> requests) {
  if (requests.empty()) return;
  // A sampler that is suspended while it holds a thread would keep that thread stopped.
  const BlockedSignals job_control({SIGTSTP, SIGTTIN, SIGTTOU});
  std::unique_lock lock(mutex_);
  requests_ = requests;
  state_ = State::working;
  if (!worker_.joinable()) worker_ = std::thread(&Tracer::serve, this);
  lock.unlock();
  changed_.notify_all();
  lock.lock();
  while (!changed_.wait_for(lock, kNudgeInterval, [&] { return state_ != State::working; }))
    unblock(requests);
  if (state_ == State::spent) bury_worker();
}

void Tracer::serve() {
  listen_only_for_nudges();
  prefer_prompt_wakeups();
  worker_id_ = ::gettid();
  for (bool reusable = true; reusable;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return state_ != State::idle; });
    if (state_ == State::dismissed) return;
    lock.unlock();
    reusable = stopper_.stop_each(requests_);
    lock.lock();
    state_ = reusable ? State::idle : State::spent;
    lock.unlock();
    changed_.notify_all();
  }
}

void Tracer::unblock(std::span<const StopRequest> requests) {
  // An exec waits until the dead threads that we trace are reaped, and a seize waits for that exec. A leader
  // is left alone: it holds up nothing, and if we launched it, its exit status is still needed.
  for (const StopRequest& request : requests) {
    if (request.thread->is_leader()) continue;
    const auto status = wait_for(request.thread->tid(), WEXITED | WNOHANG | WNOWAIT | __WALL);
    if (status && status->kind == WaitStatus::Kind::ended) wait_for(status->tid, WEXITED | WNOHANG | __WALL);
  }
  ::pthread_kill(worker_.native_handle(), kNudge);
}

void Tracer::bury_worker() {
  worker_.join();
  // The join returns a moment before the kernel lets go of the thread's tracees.
  const Time deadline = Clock::now() + std::chrono::seconds(1);
  while (::tgkill(::getpid(), worker_id_, 0) == 0 && Clock::now() < deadline) std::this_thread::yield();
  state_ = State::idle;
}

}  // namespace stackshot
