#pragma once

#include <optional>
#include <vector>

#include "stackshot/runtimes/python/code.hpp"
#include "stackshot/unwind/unwinder.hpp"

namespace stackshot::python {

/// A Python frame as it was while its thread was still.
struct FrameRecord {
  /// From 3.11, an address inside the native frame that runs it. Before, the frame object's address.
  Address anchor = 0;
  Address code_to_check = 0;  // The code's address, where that was not read.
  std::uint32_t code = 0;     // 0 for one or more frames that could not be read.
  std::int32_t offset = 0;    // Of its instruction, in bytes.
  Address frame = 0;
  std::uint64_t mark = 0;  // Cannot change while its instruction lasts. 0 where it is unknown.
};

/// A still thread's stack.
struct NativeStack {
  const Snapshot& snapshot;
  /// From the stack pointer to the end of its mapping. A copy that serves a cut walk may end before that.
  AddressRange in_use;

  bool contains(Address address) const { return in_use.contains(address) || !snapshot.from(address).empty(); }
};

/// Appends the frames of a thread state, innermost first.
void follow_frames(const Objects& objects, const NativeStack& stack, CodeTable& codes, Address thread_state,
                   std::vector<FrameRecord>& records);

/// The code object that a frame runs.
Address code_of_frame(const Objects& objects, Address frame);

/// Finds the native frame of _PyEval_EvalFrameDefault that runs each Python frame.
class Placer {
 public:
  /// `evaluator` is that function's range in the module.
  Placer(const LoadedModule* module, AddressRange evaluator, Address minor)
      : module_(module), evaluator_(evaluator), has_anchors_(minor >= 11) {}

  /// Nothing for a frame that is not on this stack.
  std::vector<std::optional<std::uint32_t>> levels_of(const std::vector<FrameRecord>& records,
                                                      const Walk& walk, const Snapshot& snapshot);
  /// A greenlet runs on its thread's stack, below what is left of the calls that started it. Ends the walk
  /// where the greenlet begins, which is just outside its outermost Python frame.
  void end_at_greenlet(const std::vector<FrameRecord>& records, Walk& walk, const Snapshot& snapshot);
  bool is_evaluator(const RawFrame& frame) const {
    return frame.module == module_ && evaluator_.contains(frame.address);
  }

 private:
  std::vector<std::uint32_t> evaluator_levels(const Walk& walk);
  std::vector<std::optional<std::uint32_t>> match(const std::vector<FrameRecord>& records, const Walk& walk,
                                                  const Snapshot& snapshot);

  const LoadedModule* module_;
  AddressRange evaluator_;
  bool has_anchors_;
  Address frame_size_ = 0;  // The evaluator's, once it has been seen.
};

}  // namespace stackshot::python
