#include "stackshot/runtimes/python/frames.hpp"

#include <algorithm>
#include <utility>

#include "stackshot/runtimes/interpreter.hpp"

namespace stackshot::python {
namespace {

/// Owners from this one up mark the frame that the evaluator keeps on the C stack, in place of a caller.
constexpr char kOwnedByEvaluator = 3;
/// The low bits of a _PyStackRef are tags.
constexpr Address kTags = 3;

class Follower {
 public:
  Follower(BulkReader& memory, const Snapshot& snapshot, const Layout& layout, CodeTable& codes,
           std::vector<FrameRecord>& records)
      : memory_(memory),
        snapshot_(snapshot),
        layout_(layout),
        codes_(codes),
        records_(records),
        frame_size_(std::max(layout.frame.instruction + sizeof(Address), layout.frame.owner + 1)) {}

  /// Up to 3.10, each frame is an object and has a call of the evaluator to itself.
  void follow_objects(Address frame) {
    while (frame != 0 && load(frame)) {
      add(frame);
      frame = field(layout_.frame.previous);
    }
    if (frame != 0) records_.push_back({});
  }

  /// In 3.11, each call of the evaluator has a _PyCFrame on the C stack, which points to its innermost frame.
  void follow_cframes(Address cframe) {
    for (Address below = 0; cframe > below && is_on_stack(cframe);) {
      const Address outer = memory_.pointer(cframe + layout_.threads.cframe_previous);
      const Address end = memory_.pointer(outer + layout_.threads.cframe_frame);
      const std::size_t first = records_.size();
      Address frame = memory_.pointer(cframe + layout_.threads.cframe_frame);
      for (; frame != end && load(frame); frame = field(layout_.frame.previous)) add(cframe);
      if (frame != end) {
        records_.resize(first);
        records_.push_back({.anchor = cframe});
      }
      below = std::exchange(cframe, outer);
    }
  }

  /// From 3.12, the one list of frames passes through the C stack at each call of the evaluator.
  void follow_entries(Address frame) {
    std::size_t anchored = records_.size();
    const std::size_t first = anchored;
    for (; frame != 0 && load(frame); frame = field(layout_.frame.previous)) {
      if (frame_[layout_.frame.owner] < kOwnedByEvaluator) {
        add(0);
      } else if (is_on_stack(frame)) {
        for (; anchored < records_.size(); ++anchored) records_[anchored].anchor = frame;
      } else {
        records_.resize(anchored);
      }
    }
    records_.resize(anchored);
    if (frame != 0 && anchored > first) records_.push_back({.anchor = records_.back().anchor});
  }

 private:
  bool is_on_stack(Address address) const { return !snapshot_.from(address).empty(); }
  Address field(Address offset) const { return value_at<Address>(frame_, offset).value_or(0); }

  bool load(Address frame) {
    frame_ = ++loaded_ <= kMostFrames ? memory_.bytes(frame, frame_size_) : std::string_view();
    return !frame_.empty();
  }

  std::int32_t offset_in(Address code) {
    if (layout_.minor <= 10) {
      const auto last = static_cast<std::uint32_t>(field(layout_.frame.instruction));
      return static_cast<std::int32_t>(layout_.minor == 10 ? 2 * last : last);
    }
    Address bytecode = code + layout_.code.bytecode;
    const Address copy = layout_.frame.copy_index == 0
                             ? 0
                             : value_at<std::uint32_t>(frame_, layout_.frame.copy_index).value_or(0);
    // A _PyCodeArray is a count and then the copies' addresses.
    if (copy != 0)
      bytecode = memory_.pointer(memory_.pointer(code + layout_.frame.copies_in_code) +
                                 (1 + copy) * sizeof(Address));
    return static_cast<std::int32_t>(field(layout_.frame.instruction) - bytecode);
  }

  void add(Address anchor) {
    const Address code = field(layout_.frame.code) & ~kTags;
    const CodeTable::Sighting seen = codes_.sight(memory_, code);
    records_.push_back({anchor, seen.needs_check ? code : 0, seen.id, offset_in(code)});
  }

  BulkReader& memory_;
  const Snapshot& snapshot_;
  const Layout& layout_;
  CodeTable& codes_;
  std::vector<FrameRecord>& records_;
  std::size_t frame_size_;
  std::string_view frame_;
  std::size_t loaded_ = 0;
};

/// The evaluator needs its frame object after each call, so the address is in its registers or its stack
/// frame.
bool may_hold(const Walk& walk, const Snapshot& snapshot, std::uint32_t level, Address object) {
  const arch::Registers& registers = walk.registers[level];
  for (int number = 0; number < arch::kRegisterCount; ++number) {
    if (registers.get(number) == object) return true;
  }
  if (std::ranges::any_of(arch::kPreservedRegisters, [&](int number) { return !registers.get(number); }))
    return true;
  const std::string_view frame =
      snapshot.from(registers.sp()).substr(0, walk.registers[level + 1].sp() - registers.sp());
  return frame.find(reinterpret_cast<const char*>(&object), 0, sizeof object) != std::string_view::npos;
}

}  // namespace

void follow_frames(BulkReader& memory, const Snapshot& snapshot, const Layout& layout, CodeTable& codes,
                   Address thread_state, std::vector<FrameRecord>& records) {
  Follower follower(memory, snapshot, layout, codes, records);
  const Address start = memory.pointer(thread_state + layout.threads.frame);
  if (layout.minor <= 10) {
    follower.follow_objects(start);
  } else if (layout.minor == 11) {
    follower.follow_cframes(start);
  } else {
    follower.follow_entries(layout.minor == 12 ? memory.pointer(start + layout.threads.cframe_frame) : start);
  }
}

std::vector<std::optional<std::uint32_t>> Placer::levels_of(const std::vector<FrameRecord>& records,
                                                            const Walk& walk, const Snapshot& snapshot) {
  if (!has_anchors_) return match(records, walk, snapshot);
  std::vector<std::optional<std::uint32_t>> levels;
  std::uint32_t likely = 0;
  for (const FrameRecord& record : records) {
    levels.push_back(level_holding(walk, snapshot, record.anchor, likely));
    likely = levels.back().value_or(likely);
  }
  return levels;
}

/// The compiler moves the evaluator's rare paths out of its range, and a stripped build has no name for them.
/// They have its frame size, though. To mistake another of the interpreter's functions for it moves a script
/// frame only among frames that are hidden.
std::vector<std::uint32_t> Placer::evaluator_levels(const Walk& walk) {
  const std::vector<RawFrame>& frames = walk.stack.frames;
  const auto size_of = [&](std::size_t level) {
    return walk.registers[level + 1].sp() - walk.registers[level].sp();
  };
  for (std::size_t level = 0; level + 1 < frames.size(); ++level) {
    if (frames[level].is_call && is_evaluator(frames[level])) frame_size_ = size_of(level);
  }
  std::vector<std::uint32_t> levels;
  for (std::uint32_t level = 0; level + 1 < frames.size(); ++level) {
    if (is_evaluator(frames[level]) || (frames[level].module == module_ && size_of(level) == frame_size_))
      levels.push_back(level);
  }
  return levels;
}

/// The innermost call of the evaluator may not have linked its frame yet, so pairs are made from the outside
/// in, unless the stack has lost its outside.
std::vector<std::optional<std::uint32_t>> Placer::match(const std::vector<FrameRecord>& records,
                                                        const Walk& walk, const Snapshot& snapshot) {
  const bool is_cut = walk.stack.end == StackEnd::cut;
  std::vector<std::uint32_t> calls = evaluator_levels(walk);
  if (!is_cut) std::ranges::reverse(calls);
  std::vector<std::optional<std::uint32_t>> levels(records.size());
  // Bounds the search where few frames are on this stack.
  std::size_t tries_left = 64 * (records.size() + calls.size());
  auto next = calls.begin();
  for (std::size_t step = 0; step < records.size(); ++step) {
    const std::size_t index = is_cut ? step : records.size() - 1 - step;
    auto call = next;
    for (; call != calls.end() && tries_left > 0; ++call, --tries_left) {
      if (may_hold(walk, snapshot, *call, records[index].anchor)) break;
    }
    if (call != calls.end() && tries_left > 0) {
      levels[index] = *call;
      next = call + 1;
    } else if (is_cut) {
      levels[index] = static_cast<std::uint32_t>(walk.stack.frames.size());
      next = calls.end();
    }
  }
  return levels;
}

}  // namespace stackshot::python
