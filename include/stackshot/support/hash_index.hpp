#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace stackshot {

/// Finds a table's entries by their hashes. Unlike Interner it holds no copy of them, and unlike
/// std::unordered_map it reads one cache line for a look-up, of which a merge of many ranks makes 100
/// million.
class HashIndex {
 public:
  /// The index of an equal entry, which is appended where there is none.
  template <typename Entry>
  std::uint32_t intern(std::vector<Entry>& table, const Entry& entry, std::uint32_t hash) {
    if (2 * used_ >= slots_.size()) grow();
    Slot& slot = find(hash, [&](std::uint32_t index) { return table[index] == entry; });
    if (slot.index == kFree) {
      table.push_back(entry);
      slot = {hash, static_cast<std::uint32_t>(table.size() - 1)};
      ++used_;
    }
    return slot.index;
  }

 private:
  static constexpr std::uint32_t kFree = UINT32_MAX;

  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t index = kFree;
  };

  /// Its slot, or else the free one where it belongs.
  template <typename IsWanted>
  Slot& find(std::uint32_t hash, IsWanted is_wanted) {
    for (std::size_t place = hash;; ++place) {
      Slot& slot = slots_[place & (slots_.size() - 1)];
      if (slot.index == kFree || (slot.hash == hash && is_wanted(slot.index))) return slot;
    }
  }

  void grow() {
    const std::size_t size = std::max<std::size_t>(64, 2 * slots_.size());
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(size))) {
      if (old.index != kFree) find(old.hash, [](std::uint32_t) { return false; }) = old;
    }
  }

  std::vector<Slot> slots_;  // A power of two.
  std::size_t used_ = 0;
};

}  // namespace stackshot
