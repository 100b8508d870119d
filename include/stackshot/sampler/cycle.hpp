#pragma once

#include <optional>

#include "stackshot/capture/snapshot.hpp"

namespace stackshot {

/// Follows a thread that runs and waits by short turns, as a busy server does.
///
/// Such a thread is found waiting too often. Our waking can keep its partner from a processor, or come only
/// as the thread gives up its own, and a stop lands some microseconds after the look. The kernel counts the
/// time that it is ready to run, so its samples are held to that count.
class Cycle {
 public:
  /// At each instant. Without counts, the thread has not run since the last.
  void advance(Time now, const std::optional<ThreadCounters>& counts);
  /// Where the instant's sample is of running.
  void note_running();

  /// Of one turn and one wait, where that is short.
  const std::optional<Duration>& length() const { return length_; }
  /// Whether the thread's samples lack running that the kernel has counted.
  bool is_owed_running() const;

 private:
  void measure(Time now, const ThreadCounters& counts);

  Time measured_;
  std::optional<ThreadCounters> counts_;  // At that time.
  std::optional<Duration> length_;
  double part_running_ = 0;
  double owed_ = 0;  // Instants.
};

/// In a longer cycle, our own waking moves a share by no more than a few points.
inline constexpr Duration kLongestCycle = std::chrono::milliseconds(2);

}  // namespace stackshot
