#pragma once

#include "stackshot/unwind/call_history.hpp"
#include "stackshot/unwind/unwinder.hpp"

namespace stackshot {

/// Compares each walk of one thread with the one before. It reads nothing from the process.
class CallTracker {
 public:
  void observe(const Snapshot& snapshot, const Walk& walk, Unwinder& unwinder);

  /// For the last walk that was observed.
  CallHistory history() const {
    return {observed_, observed_ == compared_ ? renewals_ : std::vector<Renewal>()};
  }

 private:
  struct NativeState {
    Address pc = 0;
    Address sp = 0;
    bool is_call = false;
    std::array<std::optional<Address>, arch::kPreservedRegisters.size()> preserved;
    std::int64_t frame_bytes = 0;
    std::string ends;  // The frame's bytes, without the middle of a large one.
  };

  struct ScriptState {
    std::shared_ptr<const ScriptFunction> function;
    std::uint32_t line = 0;
    ScriptProgress progress;
  };

  static std::vector<NativeState> native_states(const Snapshot& snapshot, const Walk& walk,
                                                Unwinder& unwinder);
  void compare(const std::vector<NativeState>& now, const RawStack& stack);
  void compare(const std::vector<ScriptState>& now);
  void add(bool is_script, std::size_t depth, std::optional<FrameChange> change = {});

  Time observed_;
  Time compared_;  // The time of the states, which are outermost first.
  std::vector<NativeState> natives_;
  std::vector<ScriptState> scripts_;
  std::vector<Renewal> renewals_;
};

}  // namespace stackshot
