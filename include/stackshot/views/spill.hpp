#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace stackshot {

/// Takes the start of a view's text while the rest is being made, so that memory does not grow with the
/// output. The view then returns only what is left. With none, it returns all.
using Spill = std::function<void(std::string_view)>;

inline void spill_if_long(std::string& text, const Spill& spill) {
  constexpr std::size_t kLong = std::size_t{1} << 16;
  if (!spill || text.size() < kLong) return;
  spill(text);
  text.clear();
}

}  // namespace stackshot
