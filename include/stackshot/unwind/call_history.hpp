#pragma once

// Which of a thread's calls began after an earlier look at it. A function stands still while its call lasts,
// so where its place, its preserved registers or a variable that only it can reach has changed, the call has
// returned.

#include <functional>
#include <vector>

#include "stackshot/support/clock.hpp"
#include "stackshot/unwind/raw_stack.hpp"

namespace stackshot {

/// The words that differ between two copies of a frame. Compilers keep small variables at its two ends.
struct FrameChange {
  static constexpr std::int64_t kWordBytes = 4;
  static constexpr std::int64_t kEndBytes = 64 * kWordBytes;

  std::int64_t frame_bytes = 0;
  std::uint64_t low_words = 0;   // From the stack pointer up.
  std::uint64_t high_words = 0;  // From the frame's address down.

  /// Whether a word that lies wholly in a slot has changed. The offset counts from the frame's address.
  bool touches(std::int64_t offset, std::int64_t size) const;
};

/// One frame whose call began after some moment, and so did all inside it.
struct Renewal {
  Time after;
  bool is_script = false;
  std::uint32_t depth = 0;  // Among the native frames, or the script's, from the outermost.
  /// Where this is set, it is proof only if no callee could have made the change.
  std::optional<FrameChange> change;
};

/// What is known of a stack's calls. It does not rest on the very last sample, which a window may drop.
struct CallHistory {
  Time taken;
  std::vector<Renewal> renewals;

  /// As Sample::new_frames.
  std::uint32_t new_frames(const RawStack& stack, Time since,
                           const std::function<bool(const RawFrame&, const FrameChange&)>& is_proof) const;
};

}  // namespace stackshot
