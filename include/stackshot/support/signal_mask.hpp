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

/// Blocks or unblocks signals for this thread, and gives the mask that it had.
inline sigset_t change_mask(int how, std::initializer_list<int> numbers) {
  const sigset_t set = signal_set(numbers);
  sigset_t before;
  ::pthread_sigmask(how, &set, &before);
  return before;
}

/// Holds signals back from this thread, and from the threads that it starts meanwhile.
class BlockedSignals {
 public:
  explicit BlockedSignals(std::initializer_list<int> numbers) : before_(change_mask(SIG_BLOCK, numbers)) {}
  BlockedSignals(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

}  // namespace stackshot
