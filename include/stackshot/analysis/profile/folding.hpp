#pragma once

#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// For each frame, whether it is machinery that no view shows: an interpreter's own, a binding's wrapper, or
/// part of what runs a notebook's cells. With --interpreter-frames it is the script frames that go instead.
std::vector<bool> find_folded_frames(const Profile& profile);

/// Takes out the samples of a notebook kernel's own threads, and those of its wait for the next cell, unless
/// nothing else is there.
void leave_out_kernel(const Profile& profile, std::vector<Id>& samples);

}  // namespace stackshot
