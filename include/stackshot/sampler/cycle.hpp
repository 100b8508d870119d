#pragma once

#include <optional>

#include "stackshot/capture/snapshot.hpp"

namespace stackshot {

/// Follows a thread's turns of running and waiting, as the kernel counts them.
///
/// A thread that depends on a partner is found waiting too often, since our waking can keep the partner from
/// a processor, or come only as the thread gives up its own. One that makes many short calls is found in them
/// too often. So its samples are held to the time that it was ready to run, and to its time in the kernel.
class Cycle {
 public:
  /// At each instant. Without counts, the thread has not run since the last. `our_work` is the calling
  /// thread's own running so far.
  void advance(Time now, const std::optional<ThreadCounters>& counts, Duration our_work = {});
  /// Where the instant's sample is of running.
  void note_running(bool in_call = false);
  /// Where that sample took a stop.
  void note_stop(bool in_call);
  /// Where another takes that sample's place.
  void forget_sample() { owed_ = owed_before_sample_; }
  /// Where we have evidence that reading it from another processor changed what we found.
  void note_moved() { was_moved_ = true; }
  /// Where we woke on its processor and held it as it ran.
  void note_held() { times_held_ += 1; }
  /// Where we were due there, and it ran on to its next wait.
  void note_ran_on() { times_ran_on_ += 1; }

  /// The part of the time that it was last ready to run.
  double part_running() const { return part_running_; }
  /// One turn and one wait take less than `kLongestCycle`.
  bool is_short() const { return is_busy() && has_short_turns_; }
  /// Whether it is better read by an `Ambush`.
  bool is_easily_moved() const { return is_busy() && (has_short_turns_ || was_moved_); }
  /// Whether the scheduler mostly lets it run on when we wake, so that we would find it only in its waits.
  bool keeps_its_processor() const;
  /// Whether the thread's samples lack running that the kernel has counted.
  bool is_owed_running() const;

 private:
  /// In instants.
  struct Debt {
    double running = 0;
    double outside_calls = 0;
  };

  void measure(Time now, const ThreadCounters& counts, Duration our_work);
  bool is_busy() const;

  Time measured_;
  std::optional<ThreadCounters> counts_;  // These two are as of that time.
  Duration our_work_{};
  double part_running_ = 0;
  double part_outside_kernel_ = 0;
  Debt owed_;
  Debt owed_before_sample_;
  double part_in_kernel_ = 0;  // Of its running.
  double stops_in_calls_ = 0;
  double due_in_calls_ = 0;  // As many of those as that part explains.
  double times_held_ = 0;
  double times_ran_on_ = 0;
  bool has_short_turns_ = false;
  bool was_moved_ = false;
};

/// In a longer cycle, our own waking moves a share by no more than a few points.
inline constexpr Duration kLongestCycle = std::chrono::milliseconds(2);

}  // namespace stackshot
