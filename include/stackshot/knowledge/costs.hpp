#pragma once

// Allocators, copies and other costs that many lines each pay a little of.

#include <vector>

#include "stackshot/support/pattern.hpp"

namespace stackshot {

struct CostKind {
  const char* label;
  Pattern functions;  // Matches plain names.
};

const std::vector<CostKind>& known_costs();

}  // namespace stackshot
