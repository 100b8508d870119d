#pragma once

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// For --by process and --by thread in the formats that know only stacks: each path gets its owner as its
/// outermost frame. That frame is added to the recording, which the result refers to.
Profile with_owner_roots(Recording& recording, const Selection& selection);

}  // namespace stackshot
