#include "stackshot/runtimes/python/frames.hpp"

#include <algorithm>
#include <utility>

#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/runtimes/interpreter.hpp"
#include "stackshot/runtimes/python/progress.hpp"

namespace stackshot::python {
namespace {

/// Owners from this one up mark the frame that the evaluator keeps on the C stack, in place of a caller.
constexpr char kOwnedByEvaluator = 3;

class Follower {
 public:
  Follower(const Objects& objects, const NativeStack& stack, CodeTable& codes,
           std::vector<FrameRecord>& records)
      : objects_(objects),
        memory_(objects.memory()),
        stack_(stack),
        layout_(objects.layout()),
        codes_(codes),
        records_(records),
        frame_size_(std::max(layout_.frame.instruction + sizeof(Address), layout_.frame.owner + 1)) {}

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
    for (Address below = 0; cframe > below && stack_.contains(cframe);) {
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
      } else if (stack_.contains(frame)) {
        for (; anchored < records_.size(); ++anchored) records_[anchored].anchor = frame;
      } else {
        records_.resize(anchored);
      }
    }
    records_.resize(anchored);
    if (frame != 0 && anchored > first) records_.push_back({.anchor = records_.back().anchor});
  }

 private:
  Address field(Address offset) const { return value_at<Address>(frame_, offset).value_or(0); }

  bool load(Address frame) {
    address_ = frame;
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
    const Address code = field(layout_.frame.code) & ~kReferenceTags;
    const CodeTable::Sighting seen = codes_.sight(code);
    const std::int32_t offset = offset_in(code);
    const bool wants_mark = seen.entry != nullptr && seen.entry->wants_marks;
    records_.push_back({anchor, seen.needs_check ? code : 0, seen.id, offset, address_,
                        wants_mark ? progress_mark(objects_, address_, *seen.entry, offset) : 0});
  }

  const Objects& objects_;
  BulkReader& memory_;
  const NativeStack& stack_;
  const Layout& layout_;
  CodeTable& codes_;
  std::vector<FrameRecord>& records_;
  std::size_t frame_size_;
  Address address_ = 0;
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

Address code_of_frame(const Objects& objects, Address frame) {
  return objects.memory().pointer(frame + objects.layout().frame.code) & ~kReferenceTags;
}

void follow_frames(const Objects& objects, const NativeStack& stack, CodeTable& codes, Address thread_state,
                   std::vector<FrameRecord>& records) {
  const Layout& layout = objects.layout();
  BulkReader& memory = objects.memory();
  Follower follower(objects, stack, codes, records);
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
    const bool is_beyond_cut = walk.stack.end == StackEnd::cut && !walk.registers.empty() &&
                               record.anchor >= walk.registers.back().sp();
    levels.push_back(is_beyond_cut ? std::optional(static_cast<std::uint32_t>(walk.registers.size()))
                                   : level_holding(walk, snapshot, record.anchor, likely));
    likely = levels.back().value_or(likely);
  }
  return levels;
}

void Placer::end_at_greenlet(const std::vector<FrameRecord>& records, Walk& walk, const Snapshot& snapshot) {
  const auto& modules = walk.stack.modules;
  const auto greenlet =
      std::ranges::find_if(modules, [](const auto& module) { return is_greenlet_module(module->path); });
  if (greenlet == modules.end()) return;
  const std::vector<RawFrame>& frames = walk.stack.frames;
  for (std::size_t level = 1; level < frames.size(); ++level) {
    if (frames[level].module != greenlet->get() || frames[level - 1].module != module_) continue;
    // It also calls Python to trace a switch, and to free objects. Then there are Python frames outside.
    Walk inner = walk;
    inner.stack.frames.resize(level + 1);
    inner.registers.resize(level + 1);
    inner.stack.end = StackEnd::complete;
    if (!records.empty() && !levels_of(records, inner, snapshot).back()) continue;
    inner.outermost_sp = inner.registers.back().sp();
    inner.lacked_memory.reset();
    // The guess may have been made inside the greenlet.
    if (walk.stack.end == StackEnd::inferred) {
      inner.stack.end = StackEnd::inferred;
    } else {
      inner.stack.reason.clear();
    }
    walk = std::move(inner);
    return;
  }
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
