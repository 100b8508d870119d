#include "stackshot/sampler/stack_pool.hpp"

namespace stackshot {

std::shared_ptr<const RawStack> StackPool::intern(RawStack stack) {
  constexpr std::size_t kFewFrames = 10'000;
  if (frames_ > 2 * frames_after_drop_ + kFewFrames) drop_unused();
  stack.frames.shrink_to_fit();
  const auto [entry, is_new] = stacks_.insert(std::make_shared<const RawStack>(std::move(stack)));
  if (is_new) frames_ += (*entry)->frames.size();
  return *entry;
}

void StackPool::drop_unused() {
  std::erase_if(stacks_, [](const auto& stack) { return stack.use_count() == 1; });
  frames_ = 0;
  for (const auto& stack : stacks_) frames_ += stack->frames.size();
  frames_after_drop_ = frames_;
}

}  // namespace stackshot
