#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stackshot/modules/module_finder.hpp"
#include "stackshot/recording/recording.hpp"

namespace stackshot {

struct RawFrame {
  const LoadedModule* module = nullptr;
  Address address = 0;  // As the module numbers it; inside the call for a caller.
  bool is_call = false;

  auto operator<=>(const RawFrame&) const = default;
};

/// A stack as addresses in modules, before any symbol work.
struct RawStack {
  std::vector<RawFrame> frames;  // Innermost first.
  StackEnd end = StackEnd::complete;
  std::string reason;
  std::vector<std::shared_ptr<const LoadedModule>> modules;  // Keeps the frames' modules open.

  auto operator<=>(const RawStack&) const = default;
};

}  // namespace stackshot
