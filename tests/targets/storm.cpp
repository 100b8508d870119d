// Takes a storm of numbered real-time signals from another process, and checks that each comes once and in
// order. Each line of input gets the count so far.

#include <sys/mman.h>
#include <sys/wait.h>

#include <atomic>
#include <new>
#include <thread>

#include "target.hpp"

struct Shared {
  std::atomic<int> sent{0};
  std::atomic<int> received{0};
  std::atomic<bool> enough{false};
};

Shared* shared;
std::atomic<int> out_of_order{0};
std::atomic<long> progress{0};

void take(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (info->si_value.sival_int != shared->received++) ++out_of_order;
}

[[noreturn]] void send_storm(pid_t target) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  while (!shared->enough) {
    // Bursts, so that the queue stays far below the limit that all of a user's processes share.
    while (shared->sent - shared->received < 200 && !shared->enough &&
           sigqueue(target, SIGRTMIN, {.sival_int = shared->sent}) == 0) {
      if (++shared->sent % 200 == 0) break;
    }
    // A lull, or on a slow machine the handlers would leave the target no time.
    while (shared->received < shared->sent && !shared->enough) usleep(100);
    usleep(200);
  }
  _exit(0);
}

int main() {
  shared =
      new (mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Shared;
  struct sigaction action {};
  action.sa_sigaction = take;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGRTMIN, &action, nullptr);
  std::thread([] {
    for (;;) ++progress;
  }).detach();
  sigset_t storm;
  sigemptyset(&storm);
  sigaddset(&storm, SIGRTMIN);
  sigprocmask(SIG_BLOCK, &storm, nullptr);
  const pid_t self = getpid();
  const pid_t sender = fork();
  if (sender == 0) send_storm(self);

  ready();
  while (wait_for_line()) {
    for (const long before = progress; progress == before;) usleep(100);
    say("progressing");
  }
  shared->enough = true;
  waitpid(sender, nullptr, 0);
  for (const double end = now() + 20; shared->received < shared->sent && now() < end;) usleep(1000);
  std::printf("lost %d, out of order %d, %s\n", shared->sent - shared->received, out_of_order.load(),
              shared->sent > 200 ? "stormy" : "calm");
  std::fflush(stdout);
  _exit(0);
}
