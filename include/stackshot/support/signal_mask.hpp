#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>

namespace stackshot {

/// Those that suspend a process and can be blocked.
inline constexpr std::initializer_list<int> kJobControlSignals = {SIGTSTP, SIGTTIN, SIGTTOU};

inline sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int number : numbers) ::sigaddset(&set, number);
  return set;
}

/// Blocks signals for this thread, and gives the mask that it had.
inline sigset_t block_signals(std::initializer_list<int> numbers) {
  const sigset_t set = signal_set(numbers);
  sigset_t before;
  ::pthread_sigmask(SIG_BLOCK, &set, &before);
  return before;
}

/// Holds signals back from this thread, and from the threads that it starts meanwhile.
class BlockedSignals {
 public:
  explicit BlockedSignals(std::initializer_list<int> numbers) : before_(block_signals(numbers)) {}
  BlockedSignals(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  const sigset_t& before() const { return before_; }

 private:
  sigset_t before_;
};

}  // namespace stackshot
