#pragma once

// What a stop does to each system call. To the kernel a stop is a signal with no handler: signal(7),
// "Interruption of system calls and library functions by stop signals". docs/safety.md lists the outcome.

#include <cstdint>
#include <optional>

namespace stackshot::arch {

struct StopEffect {
  enum class Kind : std::uint8_t {
    unlisted,  // Nothing as a rule. If it fails with EINTR, to repeat it may not be safe.
    resumed,   // The kernel goes on with the wait, to the same deadline.
    refused,   // It fails with EAGAIN, and would do so again at each stop.
    // These can fail with EINTR, and have then done nothing.
    wait,
    accept,
    allocate,
    // These can also return a short count.
    send,
    receive,
    random,
    copy,
    splice,
    events,
  };
  /// How a send or a receive gives its memory, from its second argument on.
  enum class Data : std::uint8_t { buffer, vector, message, messages };
  enum class Timeout : std::uint8_t { timespec, milliseconds, in_ring_arguments };
  using Argument = std::optional<std::uint8_t>;

  long number = -1;
  Kind kind = Kind::unlisted;
  Data data = Data::buffer;
  Argument destination;
  Argument length;
  Argument offset;
  Argument message_flags;
  Argument file_flags;
  Argument timeout;
  Timeout timeout_form = Timeout::timespec;
  bool kernel_restarts = false;  // With its whole timeout, in place of the EINTR.
};

const StopEffect& stop_effect_on(long number);

}  // namespace stackshot::arch
