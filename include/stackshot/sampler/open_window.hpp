#pragma once

#include <ctime>
#include <functional>
#include <map>

#include "stackshot/sampler/job.hpp"
#include "stackshot/sampler/schedule.hpp"

namespace stackshot {

/// A window while it is open: its schedule, and the samples of the instants that the schedule holds.
class OpenWindow {
 public:
  OpenWindow(Job& job, const Plan& plan);

  /// Nothing once the window should close.
  std::optional<Time> due() const;
  /// Takes the instant, if one is due. Only from within Job::repeat.
  void advance();
  /// Forgets the instant that the last advance() took, if it took one.
  void retract();
  /// Forgets all but the newest instants.
  void keep_last(std::size_t instants);

  bool found_no_target() const { return found_no_target_; }
  std::size_t instants() const { return instants_.size(); }
  double elapsed() const { return to_seconds(Clock::now() - opened_); }
  /// Of the whole job, at the last instant that is held.
  std::uint64_t resident() const {
    return instants_.empty() ? 0 : resident_bytes(instants_.rbegin()->second);
  }
  double rate() const { return schedule_.rate(); }

  /// All that is held so far.
  RawWindow contents();

 private:
  bool is_full() const;
  void forget_if(const std::function<bool(std::uint64_t slot)>& is_dropped);

  Job* job_;
  Schedule schedule_;
  Time opened_;
  Duration queued_{};                   // Our own time without a processor, at the last waking.
  std::clock_t worked_ = std::clock();  // And with one.
  RawWindow account_;
  std::map<std::uint64_t, RawInstant> instants_;  // By slot.
  std::size_t samples_held_ = 0;
  std::optional<std::uint64_t> just_taken_;
  bool found_no_target_ = false;
};

}  // namespace stackshot
