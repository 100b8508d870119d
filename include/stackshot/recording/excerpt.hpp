#pragma once

// Parts of a recording, as recordings of their own. What stays keeps its order.

#include <vector>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// The windows that are marked, with their processes, threads and samples.
Recording only_windows(const Recording& recording, const std::vector<bool>& kept);

/// Removes the stacks, frames, functions, files and values that no sample leads to.
void drop_unused(Recording& recording);

}  // namespace stackshot
