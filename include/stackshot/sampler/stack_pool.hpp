#pragma once

#include <memory>
#include <set>

#include "stackshot/unwind/raw_stack.hpp"

namespace stackshot {

/// Stores equal stacks once, for as long as some sample has them.
class StackPool {
 public:
  std::shared_ptr<const RawStack> intern(RawStack stack);
  std::size_t frames() const { return frames_; }
  void drop_unused();

 private:
  struct ByValue {
    bool operator()(const std::shared_ptr<const RawStack>& left,
                    const std::shared_ptr<const RawStack>& right) const {
      return *left < *right;
    }
  };

  std::set<std::shared_ptr<const RawStack>, ByValue> stacks_;
  std::size_t frames_ = 0;
  std::size_t frames_after_drop_ = 0;
};

}  // namespace stackshot
