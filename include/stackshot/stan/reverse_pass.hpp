#pragma once

#include <span>

#include "stackshot/runtimes/observation.hpp"
#include "stackshot/stan/model_lines.hpp"

namespace stackshot {

/// Gives each sample of Stan's reverse pass its model line as a frame, or else the lines that it may be of.
/// The forward pass has its model lines already.
void place_reverse_pass(Recording& recording, std::span<const Observation> observations,
                        const OperatorUses& uses);

}  // namespace stackshot
