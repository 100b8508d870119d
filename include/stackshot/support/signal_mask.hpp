#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>

namespace stackshot {

inline sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int number : numbers) ::sigaddset(&set, number);
  return set;
}

/// Holds signals back from this thread, and from the threads that it starts meanwhile.
class BlockedSignals {
 public:
  explicit BlockedSignals(std::initializer_list<int> numbers) {
    const sigset_t set = signal_set(numbers);
    ::pthread_sigmask(SIG_BLOCK, &set, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace stackshot
