#pragma once

#include <optional>

#include "stackshot/capture/source.hpp"

namespace stackshot {

/// The stack as it is now, from well below where it was last seen. It has no registers.
Snapshot copy_running_stack(StackCopier& copier, const CapturedThread& thread);

/// A tick brings only a stack. A script's frames and the heads of libraries lie beside it, so they are read
/// just before and just after the tick, and only what is the same in both is claimed.
class SideReadings {
 public:
  SideReadings(StackCopier& copier, const CapturedThread& thread) : copier_(&copier), thread_(&thread) {}

  static bool are_needed(const CapturedThread& thread);

  void read_before();
  /// It comes before any search, so that the time between the readings is the same wherever the thread is.
  void read_after();
  /// For a snapshot that came with no second reading.
  void complete();

  bool are_too_far_apart_for_script() const;
  void move_into(Snapshot& snapshot);

 private:
  Snapshot read() const;
  bool has_kept(const std::vector<MemoryCopy>& heads) const;

  StackCopier* copier_;
  const CapturedThread* thread_;
  std::optional<Snapshot> before_;
  std::optional<Snapshot> after_;
  std::uint64_t process_faults_ = 0;  // These two are as of `before_`.
  Scheduling scheduling_;
  bool ran_long_between_ = false;
};

}  // namespace stackshot
