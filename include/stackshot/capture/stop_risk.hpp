#pragma once

#include <set>

#include "stackshot/capture/snapshot.hpp"

namespace stackshot {

/// How likely a stop is to find one running thread inside a call that it can harm.
class StopRisk {
 public:
  /// The thread's times since it began.
  void note_times(Duration user, Duration kernel);
  /// Its turns on a processor since it began.
  void note_turns(std::uint64_t turns);
  void note(const Snapshot& snapshot);

  /// Of late, or else the thread is too new to tell.
  bool is_much_in_kernel() const;
  /// Enough of late that a random moment may be there.
  bool is_ever_in_kernel() const;
  /// It has slept often since the last look, and no wait that was seen accounts for that. A long write to a
  /// pipe looks so.
  bool sleeps_unseen() const { return has_slept_often_ && looks_to_doubt_sleeps_ == 0; }
  /// It has of late been in a call that a stop has disturbed, or that waited with part of its work done.
  bool makes_delicate_call() const { return looks_to_forget_ > 0; }
  /// It has been seen waiting, in any call or in this one.
  bool has_waited() const { return !waits_.empty(); }
  bool has_waited_in(long call) const { return waits_.contains(call); }

 private:
  /// Seconds, of which the older count for less.
  struct Times {
    double user = 0;
    double kernel = 0;

    void add(const Times& more, double most_in_all);
  };

  Times in_all_;
  Times just_now_;
  Times of_late_;
  std::uint64_t turns_ = 0;
  bool has_slept_often_ = false;
  int looks_to_doubt_sleeps_ = 0;
  long delicate_call_ = -1;
  int looks_to_forget_ = 0;
  std::set<long> waits_;
};

}  // namespace stackshot
