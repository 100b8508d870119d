// One thread blocked in each call that a stop can break. At the end of input it wakes them, and prints what
// each noticed. A thread is named after its call.

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "target.hpp"

constexpr int kHour = 3600;
constexpr ssize_t kLarge = 1 << 20;
char large[kLarge];

// Newer architectures have only the successors of these two.
#ifdef SYS_poll
constexpr const char *kEpollWait = "epoll_wait", *kPoll = "poll";
#else
constexpr const char *kEpollWait = "epoll_pwait", *kPoll = "ppoll";
#endif

struct Blocker {
  const char* name;
  std::function<bool()> block;  // Gives whether the call did all that it should.
  std::function<void()> wake;
  pid_t tid = 0;
  bool unharmed = false;
};

struct Pair {
  Pair() { socketpair(AF_UNIX, SOCK_STREAM, 0, ends); }
  void send(ssize_t size = 1) const { ::send(ends[1], large, size, 0); }
  int ends[2] = {};
};

bool is_asleep(pid_t tid) {
  char text[64] = {};
  FILE* file = std::fopen(("/proc/self/task/" + std::to_string(tid) + "/syscall").c_str(), "r");
  if (file == nullptr) return false;
  const bool has_text = std::fgets(text, sizeof text, file) != nullptr;
  std::fclose(file);
  return has_text && text[0] != 'r' && text[0] != '-';
}

NOINLINE void run_blocker(Blocker& blocker) {
  pthread_setname_np(pthread_self(), blocker.name);
  __atomic_store_n(&blocker.tid, gettid(), __ATOMIC_SEQ_CST);
  blocker.unharmed = blocker.block();  // @block
}

int main() {
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGUSR1);
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  const Pair polled, timed, whole, written;
  const timeval hour{kHour, 0};
  setsockopt(timed.ends[0], SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof hour);
  whole.send(10);
  const int epoll = epoll_create1(0);
  epoll_event event{EPOLLIN, {}};
  epoll_ctl(epoll, EPOLL_CTL_ADD, polled.ends[0], &event);
  const int semaphores = semget(IPC_PRIVATE, 1, 0600);
  sem_t futex;
  sem_init(&futex, 0, 0);
  sembuf down{0, -1, 0}, up{0, 1, 0};
  const timespec long_wait{kHour, 0};
  pollfd readable{polled.ends[0], POLLIN, 0};
  char bytes[32];

  std::vector<Blocker> blockers = {
      {kEpollWait, [&] { return epoll_wait(epoll, &event, 1, kHour * 1000) == 1; }, [&] { polled.send(); }},
      {kPoll, [&] { return poll(&readable, 1, kHour * 1000) == 1; }, [] {}},
      {"rt_sigtimedwait", [&] { return sigtimedwait(&awaited, nullptr, &long_wait) == SIGUSR1; },
       [] { kill(getpid(), SIGUSR1); }},
      {"semtimedop", [&] { return semtimedop(semaphores, &down, 1, nullptr) == 0; },
       [&] { semop(semaphores, &up, 1); }},
      {"recvfrom", [&] { return recv(timed.ends[0], bytes, 1, 0) == 1; }, [&] { timed.send(); }},
      {"recvfrom", [&] { return recv(whole.ends[0], bytes, 20, MSG_WAITALL) == 20; },
       [&] { whole.send(10); }},
      {"write", [&] { return write(written.ends[1], large, kLarge) == kLarge; },
       [&] { std::thread([&] { recv(written.ends[0], large, kLarge, MSG_WAITALL); }).detach(); }},
      {"futex", [&] { return sem_wait(&futex) == 0; }, [&] { sem_post(&futex); }},
      {"clock_nanosleep",
       [] {
         const double start = now();
         const timespec nap{2, 0};
         return nanosleep(&nap, nullptr) == 0 && now() - start >= 2;
       },
       [] {}}};
  std::vector<std::thread> threads;
  threads.reserve(blockers.size());
  for (Blocker& blocker : blockers) {
    threads.emplace_back(run_blocker, std::ref(blocker));
    while (!is_asleep(__atomic_load_n(&blocker.tid, __ATOMIC_SEQ_CST))) std::this_thread::yield();
  }
  ready();
  wait_for_line();
  for (Blocker& blocker : blockers) blocker.wake();
  for (std::thread& thread : threads) thread.join();
  semctl(semaphores, 0, IPC_RMID);
  for (const Blocker& blocker : blockers) {
    if (!blocker.unharmed) std::printf("%s was disturbed\n", blocker.name);
  }
  say("done");
}
