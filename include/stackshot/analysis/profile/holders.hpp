#pragma once

// Who waits for whom, where the recording names the holder.

#include <optional>
#include <vector>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// For each sample, that of the thread that it waits for, at the same instant.
std::vector<std::optional<Id>> find_holders(const Recording& recording);

/// The cycles among those, as samples: each waits for the next, and the last for the first.
std::vector<std::vector<Id>> find_deadlocks(const Recording& recording);

}  // namespace stackshot
