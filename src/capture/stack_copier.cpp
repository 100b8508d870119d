#include "stackshot/capture/stack_copier.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "stackshot/arch/signal_frame.hpp"
#include "stackshot/process/live/live_process.hpp"

namespace stackshot {
namespace {

/// Room for an alternate signal stack, beside the stack that it interrupted.
constexpr Address kHandlerRoom = Address{256} << 10;
constexpr Address kUsualStack = Address{8} << 20;
constexpr Address kAboveOutermostFrame = 64;
constexpr std::size_t kHeadBytes = 1024;
constexpr Address kFitsInCache = Address{512} << 10;

/// A walk reads only near each end of a frame. This much stays for the values that lie there too.
constexpr Address kEndOfFrame = Address{16} << 10;
constexpr Address kHugeFrame = Address{128} << 10;
/// After so many copies that each left out something needed, all is copied.
constexpr int kMostMisses = 3;
constexpr std::size_t kMostNeededParts = 256;

Address bytes_in(const std::vector<AddressRange>& ranges) {
  Address bytes = 0;
  for (const AddressRange& range : ranges) bytes += range.end - range.start;
  return bytes;
}

/// In order, and with no gap between them but those that a huge frame leaves.
std::vector<AddressRange> joined(std::vector<AddressRange> ranges) {
  std::ranges::sort(ranges, {}, &AddressRange::start);
  std::vector<AddressRange> parts;
  for (const AddressRange& range : ranges) {
    if (parts.empty() || range.start > parts.back().end + kHugeFrame - 2 * kEndOfFrame)
      parts.push_back(range);
    parts.back().end = std::max(parts.back().end, range.end);
  }
  return parts;
}

}  // namespace

AddressRange StackBounds::mapping_of(Address sp) const {
  const std::vector<Mapping>& mappings = layout_->mappings;
  const auto mapping =
      std::ranges::upper_bound(mappings, sp, {}, [](const Mapping& one) { return one.range.end; });
  if (mapping == mappings.end()) return {};
  // The main stack grows down into the gap below it.
  if (mapping->path == "[stack]") {
    return {mapping == mappings.begin() ? 0 : std::prev(mapping)->range.end, mapping->range.end};
  }
  return mapping->range.contains(sp) ? mapping->range : AddressRange{};
}

// A short-lived process may not live for a second copy, so the first takes as much as its main stack has
// held.
Address StackBounds::reach() const {
  const std::vector<Mapping>& mappings = layout_->mappings;
  const auto main = std::ranges::find(mappings.rbegin(), mappings.rend(), "[stack]", &Mapping::path);
  return main == mappings.rend()
             ? reach_
             : std::max(reach_, std::min(main->range.end - main->range.start, kUsualStack));
}

AddressRange StackBounds::range_from(Address sp) const {
  const AddressRange mapping = mapping_of(sp);
  if (!mapping.contains(sp)) return {};
  const Address top = usual_.contains(sp) ? std::min(usual_.end, mapping.end) : mapping.end;
  const Address start = sp - std::min(arch::kRedZone, sp - mapping.start);
  return {start, start + std::min(top - start, reach())};
}

AddressRange StackBounds::next_part(AddressRange range, Address from) const {
  if (needed_.empty() || from >= range.end) return {std::min(from, range.end), range.end};
  const bool is_first = from <= range.start + arch::kRedZone;
  AddressRange part{from, is_first ? from + kHugeFrame / 2 : from};
  for (const AddressRange& needed : needed_) {
    if (needed.end <= part.end) continue;
    if (part.start == part.end) part.start = part.end = std::max(from, needed.start);
    if (needed.start <= part.end) part.end = needed.end;
  }
  return {std::min(part.start, range.end), std::min(part.end, range.end)};
}

Address StackBounds::most_bytes() const {
  return needed_.empty() ? reach() : std::min(reach(), bytes_in(needed_) + kHugeFrame);
}

void StackBounds::learn(std::span<const arch::Registers> frames, Address outermost_sp) {
  last_sp_ = frames.empty() ? outermost_sp : frames.front().sp();
  usual_ = {mapping_of(outermost_sp).start, outermost_sp + kAboveOutermostFrame};
  misses_ = 0;
  if (needed_.empty() && outermost_sp - last_sp_ < kHugeFrame) return;

  std::vector<AddressRange> now;
  now.reserve(frames.size());
  for (const arch::Registers& frame : frames)
    now.push_back({frame.sp() - kEndOfFrame, frame.sp() + kEndOfFrame});
  now = joined(std::move(now));
  if (needed_.empty() && now.size() == 1) return;
  // What other stacks of the thread have needed is kept, for as long as it is cheap.
  needed_.insert(needed_.end(), now.begin(), now.end());
  needed_ = joined(std::move(needed_));
  if (bytes_in(needed_) > bytes_in(now) + 2 * kFitsInCache) needed_ = std::move(now);
  if (needed_.size() > kMostNeededParts) needed_.clear();
}

bool StackBounds::widen(const Snapshot& snapshot, Address wanted) {
  const auto skips_frame = [&](const MemoryCopy& stack) {
    return wanted > stack.end() + kHugeFrame && mapping_of(wanted).contains(stack.start);
  };
  const auto has_left_out = [&](const MemoryCopy& stack) { return range_from(stack.start).contains(wanted); };
  const bool was_left_out = !needed_.empty() && std::ranges::any_of(snapshot.stacks, has_left_out) &&
                            wanted > snapshot.registers.sp();
  if (!was_left_out && !extend_reach(snapshot, wanted)) return false;
  if (++misses_ > kMostMisses) {
    needed_.clear();
  } else if (!needed_.empty() || std::ranges::any_of(snapshot.stacks, skips_frame)) {
    if (needed_.empty()) {
      for (const MemoryCopy& stack : snapshot.stacks) needed_.push_back({stack.start, stack.end()});
    }
    needed_.push_back({wanted - kEndOfFrame, wanted + kHugeFrame});
    needed_ = joined(std::move(needed_));
  }
  return true;
}

bool StackBounds::extend_reach(const Snapshot& snapshot, Address wanted) {
  const AddressRange mapping = mapping_of(wanted);
  // The snapshot's stack pointer was in a mapping that we had yet to see.
  if (snapshot.stacks.empty()) return mapping.contains(snapshot.registers.sp());
  for (auto copy = snapshot.stacks.rbegin(); copy != snapshot.stacks.rend(); ++copy) {
    const MemoryCopy& stack = *copy;
    const bool is_later_part = copy + 1 != snapshot.stacks.rend() &&
                               range_from(copy[1].start).contains(stack.start) && stack.start > copy[1].end();
    if (!mapping.contains(stack.start) || is_later_part) continue;
    if (wanted < stack.start) return !std::exchange(handles_on_usual_stack_, true);
    usual_ = {};
    const Address generous = std::max(2 * (wanted - stack.start), 8 * reach_);
    reach_ = std::max(reach_, std::min({generous, 2 * (mapping.end - stack.start), kMostStackBytes}));
    if (wanted - stack.start + sizeof(Address) <= reach_) return true;
  }
  return false;
}

void StackCopier::prepare(const StackBounds& bounds) {
  heads_.resize(WatchedLibraries::kMost * kHeadBytes);
  parts_.reserve(bounds.most_parts() + 1);
  const std::size_t size =
      bounds.most_bytes() + kHandlerRoom + kFitsInCache + parts_.capacity() * arch::kPageSize;
  if (buffer_.size() < size) buffer_.assign(size, 0);
}

StackCopier::Part StackCopier::read_part(pid_t tid, AddressRange range) {
  const char* const free =
      parts_.empty() ? buffer_.data() : parts_.back().bytes.data() + parts_.back().bytes.size();
  // AMD processors copy five times as slowly to a place that lies just above the source's, within a page.
  const std::size_t place =
      std::min(buffer_.size(), static_cast<std::size_t>(free - buffer_.data()) +
                                   (range.start - reinterpret_cast<Address>(free)) % arch::kPageSize);
  const std::span room =
      std::span(buffer_).subspan(place, std::min(range.end - range.start, buffer_.size() - place));
  const ssize_t size = room.empty() ? 0 : read_memory(tid, range.start, room);
  return {range.start, {room.data(), size < 0 ? 0 : static_cast<std::size_t>(size)}};
}

void StackCopier::add_parts(pid_t tid, AddressRange range, Address from, const StackBounds& bounds) {
  for (AddressRange part = bounds.next_part(range, from); part.start < part.end;
       part = bounds.next_part(range, part.end))
    parts_.push_back(read_part(tid, part));
}

void StackCopier::add_stack(pid_t tid, Address sp, const StackBounds& bounds) {
  const AddressRange range = bounds.range_from(sp);
  const std::size_t first = parts_.size();
  add_parts(tid, range, range.start, bounds);
  if (parts_.size() == first || !parts_[first].bytes.empty()) return;
  // The red zone can lie below what the stack has grown to.
  parts_.resize(first);
  add_parts(tid, range, sp, bounds);
}

void StackCopier::copy_likely(pid_t tid, const StackBounds& bounds) {
  const AddressRange range = bounds.range_from(bounds.last_sp() - bounds.last_sp() % arch::kPageSize);
  parts_.clear();
  if (range.end - range.start <= kFitsInCache && bounds.most_parts() == 1)
    parts_.push_back(read_part(tid, range));
}

bool StackCopier::copy(pid_t tid, Address sp, const StackBounds& bounds, bool reuse) {
  const AddressRange wanted = bounds.range_from(sp);
  errno = 0;
  if (reuse && parts_.size() == 1 && wanted.contains(sp) && parts_[0].start <= wanted.start &&
      wanted.end <= parts_[0].start + parts_[0].bytes.size()) {
    parts_[0] = {wanted.start, parts_[0].bytes.substr(wanted.start - parts_[0].start)};
  } else {
    parts_.clear();
    add_stack(tid, sp, bounds);
  }
  if (errno == ESRCH) return false;

  if (!parts_.empty() && bounds.may_be_handler_stack(sp)) {
    const Part near_top{parts_[0].start, parts_[0].bytes.substr(0, kHandlerRoom)};
    if (const auto interrupted =
            arch::stack_left_for_handler(slice(near_top.bytes, sp - near_top.start), sp)) {
      parts_.assign(1, near_top);
      add_stack(tid, *interrupted, bounds);
    }
  }
  read_heads(tid, bounds);
  return true;
}

bool StackCopier::copy_around(pid_t tid, Address sp, Address below, const StackBounds& bounds) {
  const AddressRange range = bounds.range_from(sp);
  const AddressRange first = bounds.next_part(range, range.start);
  errno = 0;
  parts_.clear();
  // A stack that has yet to grow so far gives nothing.
  for (Address size = below; first.start < first.end && parts_.empty() && errno != ESRCH; size /= 2) {
    const Part part = read_part(tid, {first.start - size, first.end});
    if (part.start + part.bytes.size() > sp || size == 0) parts_.push_back(part);
  }
  add_parts(tid, range, first.end, bounds);
  read_heads(tid, bounds);
  return errno != ESRCH;
}

void StackCopier::read_heads(pid_t tid, const StackBounds& bounds) {
  head_parts_ = {};
  for (std::size_t at = 0; const auto& [start, until] : bounds.layout().watched.places()) {
    const std::span head = std::span(heads_).subspan(at * kHeadBytes, kHeadBytes);
    // Zeros stand for a library that is not there.
    if (read_memory(tid, start, head) < 0) std::ranges::fill(head, 0);
    head_parts_.at(at++) = {start, {head.data(), head.size()}};
  }
}

std::string_view StackCopier::from(Address sp) const {
  return parts_.empty() ? std::string_view() : slice(parts_[0].bytes, sp - parts_[0].start);
}

void StackCopier::fill(Snapshot& snapshot) const {
  if (!snapshot.stacks.empty()) return;
  const auto add = [](std::vector<MemoryCopy>& copies, const auto& parts) {
    for (const Part& part : parts) {
      if (!part.bytes.empty()) copies.push_back({part.start, std::string(part.bytes)});
    }
  };
  add(snapshot.stacks, parts_);
  add(snapshot.library_heads.copies, head_parts_);
}

}  // namespace stackshot
