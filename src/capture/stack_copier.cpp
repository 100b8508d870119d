#include "stackshot/capture/stack_copier.hpp"

#include <algorithm>
#include <cerrno>

#include "stackshot/arch/signal_frame.hpp"
#include "stackshot/capture/process.hpp"

namespace stackshot {
namespace {

/// Room for an alternate signal stack, beside the stack that it interrupted.
constexpr Address kHandlerRoom = Address{256} << 10;
constexpr Address kAboveOutermostFrame = 64;
constexpr std::size_t kHeadBytes = 1024;
constexpr Address kFitsInCache = Address{2} << 20;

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
  for (const MemoryCopy& stack : snapshot.stacks) {
    if (!mapping.contains(stack.start) || wanted < stack.start) continue;
    usual_ = {};
    const Address generous = std::max(2 * (wanted - stack.start), 8 * reach_);
    reach_ = std::max(reach_, std::min({generous, 2 * (mapping.end - stack.start), kMostStackBytes}));
    if (wanted - stack.start + sizeof(Address) <= reach_) return true;
  }
  return false;
}

void StackCopier::prepare(const StackBounds& bounds) {
  heads_.resize(kMostSwappedLibraries * kHeadBytes);
  if (buffer_.size() < bounds.reach() + kHandlerRoom) buffer_.assign(bounds.reach() + kHandlerRoom, 0);
}

void StackCopier::rehearse(pid_t tid, const StackBounds& bounds) {
  const AddressRange range = bounds.range_from(bounds.last_sp());
  if (range.end - range.start <= kFitsInCache) copy(tid, bounds.last_sp(), bounds);
}

bool StackCopier::copy(pid_t tid, Address sp, const StackBounds& bounds) {
  const auto copy_part = [&](Address from, std::size_t used) -> Part {
    AddressRange range = bounds.range_from(from);
    const auto room = [&] {
      return std::span(buffer_).subspan(used, std::min(range.end - range.start, buffer_.size() - used));
    };
    ssize_t size = read_memory(tid, range.start, room());
    if (size < 0 && errno == EFAULT) {
      range.start = from;  // The red zone can lie below what the stack has grown to.
      size = read_memory(tid, range.start, room());
    }
    return {range.start, size < 0 ? 0 : static_cast<std::size_t>(size)};
  };
  errno = 0;
  parts_ = {copy_part(sp, 0), Part{}};
  if (errno == ESRCH) return false;
  head_parts_ = {};
  for (std::size_t at = 0; const Address start : bounds.layout().swapped_libraries) {
    const std::span head = std::span(heads_).subspan(at * kHeadBytes, kHeadBytes);
    // Zeros stand for a library that is not there.
    if (read_memory(tid, start, head) < 0) std::ranges::fill(head, 0);
    head_parts_.at(at++) = {start, kHeadBytes};
  }
  const std::string_view near_top(buffer_.data(), std::min(parts_[0].size, kHandlerRoom));
  if (const auto interrupted = arch::stack_left_for_handler(slice(near_top, sp - parts_[0].start), sp)) {
    parts_[0].size = near_top.size();
    parts_[1] = copy_part(*interrupted, parts_[0].size);
  }
  return true;
}

Snapshot StackCopier::filling(Snapshot snapshot) const {
  const auto fill = [](std::vector<MemoryCopy>& copies, const auto& parts, const char* bytes) {
    for (const Part& part : parts) {
      if (part.size > 0) copies.push_back({part.start, std::string(bytes, part.size)});
      bytes += part.size;
    }
  };
  fill(snapshot.stacks, parts_, buffer_.data());
  fill(snapshot.library_heads, head_parts_, heads_.data());
  return snapshot;
}

}  // namespace stackshot
