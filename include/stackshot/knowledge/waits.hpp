#pragma once

// What is known of the ways in which a thread waits.

#include <cstdint>
#include <optional>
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
  child,  // A script's wait for a process that it started.
  spin,   // It waits even while it runs.
  mpi,
};

WaitCall wait_call_of(std::string_view plain_name);

/// What a thread that is blocked in a system call waits for.
enum class Blocker : std::uint8_t {
  thread,
  child,
  spawn,  // A new process, until it runs its program.
  file_lock,
  pipe,     // Or a descriptor of unknown kind.
  poll,     // Any of several descriptors.
  request,  // A server's next connection or message.
  event,    // A signal, a key or a notification.
  sleep,
  pause,  // The network or a device.
  disk,   // Or anything else that the kernel does on its behalf.
};

Blocker blocker_of(const Recording& recording, const Sample& sample);

/// Whether the call moves data into the process.
bool is_input_call(std::string_view syscall);

/// In Sample::waits_for, as in wait4(2): the first child that ends.
inline constexpr int kAnyChild = 0;

/// The thread or process that a sample waits for, where that is a particular one.
inline std::optional<int> named_holder(const Sample& sample) {
  return sample.waits_for == kAnyChild ? std::nullopt : sample.waits_for;
}

}  // namespace stackshot
