#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

namespace stackshot {

/// Keeps a table free of doubles: the index of the entry for a key, which is added when it is new.
template <typename Key>
class Interner {
 public:
  template <typename Value, typename Make>
  std::uint32_t intern(std::vector<Value>& table, const Key& key, Make make) {
    if (const auto known = indexes_.find(key); known != indexes_.end()) return known->second;
    Value value = make();
    table.push_back(std::move(value));
    return indexes_.emplace(key, static_cast<std::uint32_t>(table.size() - 1)).first->second;
  }

 private:
  std::map<Key, std::uint32_t> indexes_;
};

}  // namespace stackshot
