#include "stackshot/unwind/call_tracker.hpp"

#include <algorithm>

#include "stackshot/unwind/module_frames.hpp"

namespace stackshot {
namespace {

/// Each sample keeps its own list. To forget one loses evidence, and claims nothing false.
constexpr std::size_t kMostRenewals = 12;

std::string ends_of(std::string_view frame) {
  constexpr auto kEnd = static_cast<std::size_t>(FrameChange::kEndBytes);
  if (frame.size() <= 2 * kEnd) return std::string(frame);
  return std::string(frame.substr(0, kEnd)).append(frame.substr(frame.size() - kEnd));
}

FrameChange change_between(std::string_view one, std::string_view other, std::int64_t frame_bytes) {
  constexpr auto kWord = static_cast<std::size_t>(FrameChange::kWordBytes);
  FrameChange change{frame_bytes};
  const auto differs = [&](std::size_t at) {
    return std::uint64_t{one.substr(at, kWord) != other.substr(at, kWord)};
  };
  for (std::size_t word = 0; word < std::min<std::size_t>(one.size(), FrameChange::kEndBytes) / kWord;
       ++word) {
    change.low_words |= differs(word * kWord) << word;
    change.high_words |= differs(one.size() - (word + 1) * kWord) << word;
  }
  return change;
}

bool holds_word(std::string_view frame, Address value) {
  // Registers are pushed first, so they lie at the end.
  for (std::size_t end = frame.size(); end >= sizeof value; end -= sizeof value) {
    if (value_at<Address>(frame, end - sizeof value) == value) return true;
  }
  return false;
}

bool are_known_to_differ(std::uint64_t one, std::uint64_t other) {
  return one != 0 && other != 0 && one != other;
}

}  // namespace

// Hand-written assembly may change a register without saying so in its table. So a value passes from a callee
// to its caller only if the callee has saved it, or has no instruction that changes it.
std::vector<CallTracker::NativeState> CallTracker::native_states(const Snapshot& snapshot, const Walk& walk,
                                                                 Unwinder& unwinder) {
  const std::vector<RawFrame>& frames = walk.stack.frames;
  std::vector<NativeState> states(frames.size());
  const auto written_by = [&](const RawFrame& frame) {
    const auto module =
        std::ranges::find(walk.stack.modules, frame.module, [](const auto& one) { return one.get(); });
    return unwinder.frames_of(*module).registers_written_around(frame.address);
  };
  arch::RegisterSet doubted = 0;
  for (std::size_t level = 0; level < frames.size(); ++level) {
    const arch::Registers& registers = walk.registers[level];
    const arch::Registers* caller = level + 1 < frames.size() ? &walk.registers[level + 1] : nullptr;
    NativeState& state = states[frames.size() - 1 - level];
    state = {registers.pc(), registers.sp(), frames[level].is_call};
    if (caller != nullptr && caller->sp() > state.sp &&
        snapshot.from(state.sp).size() >= caller->sp() - state.sp) {
      state.frame_bytes = static_cast<std::int64_t>(caller->sp() - state.sp);
      state.ends = ends_of(snapshot.from(state.sp).substr(0, caller->sp() - state.sp));
    }
    std::optional<arch::RegisterSet> written;
    for (std::size_t at = 0; at < state.preserved.size(); ++at) {
      const int number = arch::kPreservedRegisters[at];
      const arch::RegisterSet bit = arch::bit_of(number);
      const std::optional<Address> value = registers.get(number);
      // A JIT has its own conventions.
      if ((doubted & bit) == 0 && frames[level].module->elf) state.preserved[at] = value;
      if (caller == nullptr || caller->get(number) != value) {
        doubted &= ~bit;
      } else if (value && !holds_word(state.ends, *value)) {
        if (!written) written = written_by(frames[level]);
        doubted |= *written & bit;
      }
    }
  }
  return states;
}

void CallTracker::observe(const Snapshot& snapshot, const Walk& walk, Unwinder& unwinder) {
  observed_ = snapshot.taken;
  const RawStack& stack = walk.stack;
  const bool is_exact = snapshot.was_still() || snapshot.care == Snapshot::Care::glimpsed;
  if (!is_exact || stack.end == StackEnd::cut || stack.frames.empty() ||
      walk.registers.size() != stack.frames.size())
    return;
  std::vector<NativeState> natives = native_states(snapshot, walk, unwinder);
  std::vector<ScriptState> scripts;
  if (snapshot.was_still() && walk.script_progress.size() == stack.scripts.size()) {
    for (std::size_t level = stack.scripts.size(); level-- > 0;)
      scripts.push_back(
          {stack.scripts[level].function, stack.scripts[level].line, walk.script_progress[level]});
  }
  // A fiber's calls last while its thread is on another stack.
  if (!natives_.empty() && natives_[0].sp == natives[0].sp && natives_[0].pc == natives[0].pc) {
    compare(natives, stack);
    compare(scripts);
  } else {
    renewals_.clear();
  }
  natives_ = std::move(natives);
  scripts_ = std::move(scripts);
  compared_ = observed_;
}

void CallTracker::compare(const std::vector<NativeState>& now, const RawStack& stack) {
  for (std::size_t depth = 0; depth < now.size(); ++depth) {
    const NativeState& one = now[depth];
    if (depth == natives_.size()) return add(false, depth);
    const NativeState& other = natives_[depth];
    if (one.pc != other.pc || one.sp != other.sp || one.is_call != other.is_call) return add(false, depth);
    if (!one.is_call) continue;
    for (std::size_t at = 0; at < one.preserved.size(); ++at) {
      if (one.preserved[at] && other.preserved[at] && one.preserved[at] != other.preserved[at])
        return add(false, depth);
    }
    const RawFrame& frame = stack.frames[now.size() - 1 - depth];
    if (one.frame_bytes == other.frame_bytes && one.ends != other.ends && frame.role == FrameRole::plain &&
        frame.module->elf)
      add(false, depth, change_between(one.ends, other.ends, one.frame_bytes));
  }
}

void CallTracker::compare(const std::vector<ScriptState>& now) {
  if (now.empty() || scripts_.empty()) {
    std::erase_if(renewals_, [](const Renewal& renewal) { return renewal.is_script; });
    return;
  }
  for (std::size_t depth = 0; depth < now.size(); ++depth) {
    const ScriptState& one = now[depth];
    if (depth == scripts_.size()) return add(true, depth);
    const ScriptState& other = scripts_[depth];
    if (one.function != other.function || are_known_to_differ(one.line, other.line) ||
        are_known_to_differ(one.progress.activation, other.progress.activation))
      return add(true, depth);
    // One line can make several calls, which is no repeat.
    if (are_known_to_differ(one.progress.place, other.progress.place)) return add(true, depth + 1);
    if (are_known_to_differ(one.progress.mark, other.progress.mark)) return add(true, depth);
  }
}

void CallTracker::add(bool is_script, std::size_t depth, std::optional<FrameChange> change) {
  std::erase_if(renewals_, [&](const Renewal& earlier) {
    return earlier.is_script == is_script &&
           (change ? earlier.change && earlier.depth == depth : earlier.depth >= depth);
  });
  if (renewals_.size() == kMostRenewals) {
    // The oldest is of the least use, and then the innermost.
    renewals_.erase(std::ranges::min_element(
        renewals_, {}, [](const Renewal& one) { return std::pair(one.after, ~one.depth); }));
  }
  renewals_.push_back({compared_, is_script, static_cast<std::uint32_t>(depth), change});
}

}  // namespace stackshot
