#pragma once

#include <array>
#include <span>
#include <vector>

#include "stackshot/capture/snapshot.hpp"
#include "stackshot/process/live/procfs.hpp"
#include "stackshot/process/memory_layout.hpp"

namespace stackshot {

/// How much of one thread's stack is worth copying. A stack's mapping can run on into a heap of any size,
/// so the copy starts modest, and learns from each walk. The inside of a huge frame is left out.
class StackBounds {
 public:
  /// `layout` outlives this object, and is kept up to date.
  explicit StackBounds(const MemoryLayout& layout) : layout_(&layout) {}

  const MemoryLayout& layout() const { return *layout_; }
  /// Empty where the stack pointer is in no known mapping.
  AddressRange range_from(Address sp) const;
  /// The first part of that range at or above an address that is worth copying, or an empty one.
  AddressRange next_part(AddressRange range, Address from) const;
  /// The most that those parts can come to.
  Address most_bytes() const;
  std::size_t most_parts() const { return needed_.size() + 1; }
  bool may_be_handler_stack(Address sp) const { return handles_on_usual_stack_ || !usual_.contains(sp); }

  /// A whole walk had these frames and ended at this stack pointer, so nothing above that is needed.
  void learn(std::span<const arch::Registers> frames, Address outermost_sp);
  Address last_sp() const { return last_sp_; }
  /// A walk needed an address that was not copied. True where another copy would now hold more.
  bool widen(const Snapshot& snapshot, Address wanted);

 private:
  AddressRange mapping_of(Address sp) const;
  Address reach() const;
  bool extend_reach(const Snapshot& snapshot, Address wanted);

  const MemoryLayout* layout_;
  AddressRange usual_;
  Address last_sp_ = 0;
  bool handles_on_usual_stack_ = false;  // Its alternate signal stack is an array in one of its frames.
  Address reach_ = Address{256} << 10;
  /// Once a huge frame has been met, what the walks have read, in order. Empty where all is copied.
  std::vector<AddressRange> needed_;
  int misses_ = 0;  // Since the last whole walk.
};

/// Copies stacks into memory that is already ours, so that a paused thread waits for no page fault.
class StackCopier {
 public:
  void prepare(const StackBounds& bounds);
  /// Copies what the last walk needed and a little more, with no need for the stack pointer.
  void copy_likely(pid_t tid, const StackBounds& bounds);
  /// Allocates nothing. False where the thread has gone. `reuse` says that the thread has not run since
  /// copy_likely(), so that its bytes will do if they reach far enough.
  bool copy(pid_t tid, Address sp, const StackBounds& bounds, bool reuse = false);
  /// For a thread whose stack pointer is unknown: the same from an earlier one, and so many bytes below it.
  bool copy_around(pid_t tid, Address sp, Address below, const StackBounds& bounds);
  /// Gives the last copy to a snapshot, unless it has it already.
  void fill(Snapshot& snapshot) const;
  /// The last copy's bytes from its stack pointer up.
  std::string_view from(Address sp) const;

 private:
  struct Part {
    Address start = 0;
    std::string_view bytes;
  };

  /// Into the buffer, after the parts so far.
  Part read_part(pid_t tid, AddressRange range);
  void add_stack(pid_t tid, Address sp, const StackBounds& bounds);
  void add_parts(pid_t tid, AddressRange range, Address from, const StackBounds& bounds);
  void read_heads(pid_t tid, const StackBounds& bounds);

  std::vector<char> buffer_;
  std::vector<Part> parts_;
  std::vector<char> heads_;
  std::array<Part, WatchedLibraries::kMost> head_parts_;
};

}  // namespace stackshot
