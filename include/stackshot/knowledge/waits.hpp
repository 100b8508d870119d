#pragma once

// What is known of the ways in which a thread waits.

#include <cstdint>
#include <string_view>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// A library's function that waits for another thread or rank.
enum class WaitCall : std::uint8_t {
  none,
  lock,
  condition,  // Also a future, a semaphore or a barrier.
  timed,      // The same with a time limit, which is also a way to sleep.
  join,
  spin,  // It waits even while it runs.
  mpi,
};

WaitCall wait_call_of(std::string_view plain_name);

/// What a thread that is blocked in a system call waits for.
enum class Blocker : std::uint8_t {
  thread,
  child,
  pipe,     // Or a descriptor of unknown kind.
  poll,     // Any of several descriptors.
  request,  // A server's next connection or message.
  event,    // A signal, a key or a notification.
  pause,    // A timer or the network.
  disk,     // Or anything else that the kernel does on its behalf.
};

Blocker blocker_of(const Recording& recording, const Sample& sample);

/// Whether the call moves data into the process.
bool is_input_call(std::string_view syscall);
bool is_sleep_call(std::string_view syscall);

}  // namespace stackshot
