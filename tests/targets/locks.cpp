// Threads that wait for each other. Each prints its name and its id in its own PID namespace.
//   kinds     "KIND" waits for "KIND holder", and those whose names start with "none" for nobody certain.
//   deadlock  "first" and "second" wait for each other, "bystander" for "first", and "self" for itself.
//   relay     "waiter" sleeps on, while "early" and then, at a line of input, "late" holds its mutex.

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>

#include "target.hpp"

namespace {

using Step = std::function<void()>;

/// Returns once `first` is done. The thread then goes on to `second`, and never ends.
pthread_t start(
    const std::string& name, const Step& first, const Step& second = [] {}) {
  auto* const done = new std::atomic<bool>;
  auto* const thread = new std::thread([=] {
    pthread_setname_np(pthread_self(), name.c_str());
    std::printf("%s=%d\n", name.c_str(), gettid());
    first();
    *done = true;
    second();
    pause();
  });
  while (!*done) usleep(100);
  return thread->native_handle();
}

void wait_as(const std::string& name, const Step& wait) {
  start(
      name, [] {}, wait);
}

void contend(const std::string& name, const Step& hold, const Step& wait) {
  start(name + " holder", hold);
  wait_as(name, wait);
}

pthread_mutex_t* new_mutex(int (*set)(pthread_mutexattr_t*, int), int value) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  set(&attributes, value);
  auto* mutex = new pthread_mutex_t;
  pthread_mutex_init(mutex, &attributes);
  return mutex;
}

void contend_mutex(const std::string& name, int (*set)(pthread_mutexattr_t*, int), int value) {
  const Step lock = [mutex = new_mutex(set, value)] { pthread_mutex_lock(mutex); };
  contend(name, lock, lock);
}

void certain_kinds() {
  contend_mutex("normal", pthread_mutexattr_settype, PTHREAD_MUTEX_NORMAL);
  contend_mutex("checking", pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
  contend_mutex("adaptive", pthread_mutexattr_settype, PTHREAD_MUTEX_ADAPTIVE_NP);
  contend_mutex("robust", pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
  contend_mutex("inherit", pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
  contend_mutex("shared", pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
  static std::mutex plain;
  contend(
      "std", [] { plain.lock(); }, [] { plain.lock(); });
  static std::recursive_mutex twice;
  contend(
      "twice", [] { twice.lock(), twice.lock(); }, [] { twice.lock(); });
  static std::timed_mutex timed;
  contend(
      "timed", [] { timed.lock(); }, [] { (void)timed.try_lock_for(std::chrono::hours(1)); });
  static std::shared_mutex read, written;
  contend(
      "reader", [] { read.lock(); }, [] { read.lock_shared(); });
  contend(
      "writer", [] { written.lock(); }, [] { written.lock(); });
  wait_as("join", [thread = start("join holder", [] {})] { pthread_join(thread, nullptr); });
}

void uncertain_kinds() {
  static std::shared_mutex read;
  start("none reading", [] { read.lock_shared(); });
  wait_as("none readers", [] { read.lock(); });
  static std::mutex abandoned;
  std::thread([] { abandoned.lock(); }).join();
  wait_as("none exited", [] { abandoned.lock(); });
  static std::mutex mutex;
  static std::condition_variable condition;
  wait_as("none condition", [] { condition.wait(*new std::unique_lock(mutex)); });
  static sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  wait_as("none semaphore", [] { sem_wait(&semaphore); });
  FILE* const stream = std::fopen("/dev/null", "w");
  start("none writing", [=] { flockfile(stream); });
  wait_as("none stream", [=] { flockfile(stream); });
  // Another library's futex, whose neighbours happen to be those of a held mutex.
  alignas(8) static int lookalike[10] = {2, 0, getpid(), 1};
  wait_as("none lookalike", [] { syscall(SYS_futex, lookalike, FUTEX_WAIT_PRIVATE, 2, nullptr); });
}

void deadlock() {
  static std::mutex left, right, own;
  static std::atomic<bool> both_hold;
  start(
      "first", [] { left.lock(); },
      [] {
        while (!both_hold) std::this_thread::yield();
        right.lock();  // @first
      });
  start(
      "second", [] { right.lock(); },
      [] {
        both_hold = true;
        left.lock();  // @second
      });
  wait_as("bystander", [] { left.lock(); });
  start(
      "self", [] { own.lock(); }, [] { own.lock(); });
}

void relay() {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  start("early", [] { pthread_mutex_lock(&mutex); });
  wait_as("waiter", [] { pthread_mutex_lock(&mutex); });
  // With several waiters, a mutex changes hands while some sleep on. This does so with no race.
  start(
      "late", [] {},
      [] {
        wait_for_line();
        mutex.__data.__owner = gettid();
        say("passed");
      });
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string mode = argv[1];
  if (mode == "kinds") certain_kinds(), uncertain_kinds();
  if (mode == "deadlock") deadlock();
  if (mode == "relay") relay();
  ready();
  pause();
}
