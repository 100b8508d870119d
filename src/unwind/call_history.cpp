#include "stackshot/unwind/call_history.hpp"

#include <algorithm>

namespace stackshot {
namespace {

/// The frames out to a native one. An interpreter makes many calls for one of a script's, so the script
/// frames just inside it are not new, and nor is any frame outside those.
std::size_t frames_out_to(const RawStack& stack, std::size_t level) {
  const auto scripts_inside = [&](std::size_t native) {
    return static_cast<std::size_t>(
        std::ranges::upper_bound(stack.scripts, native, {}, &ScriptFrame::native_level) -
        stack.scripts.begin());
  };
  const std::size_t further_in = level == 0 ? 0 : scripts_inside(level - 1);
  return scripts_inside(level) > further_in ? level + further_in : level + 1 + further_in;
}

}  // namespace

bool FrameChange::touches(std::int64_t offset, std::int64_t size) const {
  const auto has = [](std::uint64_t words, std::int64_t distance) {
    return distance >= 0 && distance < kEndBytes && (words >> (distance / kWordBytes) & 1) != 0;
  };
  if (offset % kWordBytes != 0 || offset < -frame_bytes) return false;
  for (std::int64_t at = offset; at + kWordBytes <= offset + size; at += kWordBytes) {
    if (has(low_words, frame_bytes + at) || has(high_words, -at - kWordBytes)) return true;
  }
  return false;
}

std::uint32_t CallHistory::new_frames(
    const RawStack& stack, Time since,
    const std::function<bool(const RawFrame&, const FrameChange&)>& is_proof) const {
  std::size_t most = 0;
  for (const Renewal& renewal : renewals) {
    const std::size_t size = renewal.is_script ? stack.scripts.size() : stack.frames.size();
    if (renewal.after < since || renewal.depth >= size) continue;
    const std::size_t level = size - 1 - renewal.depth;
    const std::size_t frames =
        renewal.is_script
            ? level + 1 + std::min<std::size_t>(stack.scripts[level].native_level, stack.frames.size())
            : frames_out_to(stack, level);
    if (frames > most && (!renewal.change || is_proof(stack.frames[level], *renewal.change))) most = frames;
  }
  return static_cast<std::uint32_t>(most);
}

}  // namespace stackshot
