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
constexpr Address kAboveOutermostFrame = 64;
constexpr std::size_t kHeadBytes = 1024;
constexpr Address kFitsInCache = Address{512} << 10;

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

AddressRange StackBounds::range_from(Address sp) const {
  const AddressRange mapping = mapping_of(sp);
  if (!mapping.contains(sp)) return {};
  const Address top = usual_.contains(sp) ? std::min(usual_.end, mapping.end) : mapping.end;
  const Address start = sp - std::min(arch::kRedZone, sp - mapping.start);
  return {start, start + std::min(top - start, reach_)};
}

void StackBounds::learn(Address innermost_sp, Address outermost_sp) {
  last_sp_ = innermost_sp;
  usual_ = {mapping_of(outermost_sp).start, outermost_sp + kAboveOutermostFrame};
}

bool StackBounds::widen(const Snapshot& snapshot, Address wanted) {
  const AddressRange mapping = mapping_of(wanted);
  // The snapshot's stack pointer was in a mapping that we had yet to see.
  if (snapshot.stacks.empty()) return mapping.contains(snapshot.registers.sp());
  for (auto copy = snapshot.stacks.rbegin(); copy != snapshot.stacks.rend(); ++copy) {
    const MemoryCopy& stack = *copy;
    if (!mapping.contains(stack.start)) continue;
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
  const std::size_t size = bounds.reach() + kHandlerRoom + kFitsInCache + 2 * arch::kPageSize;
  if (buffer_.size() < size) buffer_.assign(size, 0);
}

StackCopier::Part StackCopier::read_part(pid_t tid, AddressRange range, std::size_t place) {
  // AMD processors copy five times as slowly to a place that lies just above the source's, within a page.
  place += (range.start - reinterpret_cast<Address>(buffer_.data() + place)) % arch::kPageSize;
  const std::span room =
      std::span(buffer_).subspan(place, std::min(range.end - range.start, buffer_.size() - place));
  const ssize_t size = read_memory(tid, range.start, room);
  return {range.start, {room.data(), size < 0 ? 0 : static_cast<std::size_t>(size)}};
}

void StackCopier::copy_likely(pid_t tid, const StackBounds& bounds) {
  const AddressRange range = bounds.range_from(bounds.last_sp() - bounds.last_sp() % arch::kPageSize);
  parts_[0] = read_part(tid, range.end - range.start <= kFitsInCache ? range : AddressRange(), 0);
}

bool StackCopier::copy(pid_t tid, Address sp, const StackBounds& bounds, bool reuse) {
  const auto read_from = [&](Address from, std::size_t place) {
    const AddressRange range = bounds.range_from(from);
    const Part part = read_part(tid, range, place);
    // The red zone can lie below what the stack has grown to.
    return part.bytes.empty() && range.contains(from) ? read_part(tid, {from, range.end}, place) : part;
  };
  Part& first = parts_[0];
  const AddressRange wanted = bounds.range_from(sp);
  errno = 0;
  if (reuse && wanted.contains(sp) && first.start <= wanted.start &&
      wanted.end <= first.start + first.bytes.size()) {
    first = {wanted.start, first.bytes.substr(wanted.start - first.start)};
  } else {
    first = read_from(sp, 0);
  }
  if (errno == ESRCH) return false;

  parts_[1] = {};
  const std::string_view near_top = first.bytes.substr(0, bounds.may_be_handler_stack(sp) ? kHandlerRoom : 0);
  if (const auto interrupted = arch::stack_left_for_handler(slice(near_top, sp - first.start), sp)) {
    first.bytes = near_top;
    parts_[1] =
        read_from(*interrupted, static_cast<std::size_t>(near_top.data() + near_top.size() - buffer_.data()));
  }
  head_parts_ = {};
  for (std::size_t at = 0; const auto& [start, until] : bounds.layout().watched.places()) {
    const std::span head = std::span(heads_).subspan(at * kHeadBytes, kHeadBytes);
    // Zeros stand for a library that is not there.
    if (read_memory(tid, start, head) < 0) std::ranges::fill(head, 0);
    head_parts_.at(at++) = {start, {head.data(), head.size()}};
  }
  return true;
}

void StackCopier::fill(Snapshot& snapshot) const {
  if (!snapshot.stacks.empty()) return;
  const auto add = [](std::vector<MemoryCopy>& copies, const auto& parts) {
    for (const Part& part : parts) {
      if (!part.bytes.empty()) copies.push_back({part.start, std::string(part.bytes)});
    }
  };
  add(snapshot.stacks, parts_);
  add(snapshot.library_heads, head_parts_);
}

}  // namespace stackshot
