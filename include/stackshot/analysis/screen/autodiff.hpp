#pragma once

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// What a model line's reverse pass is spent in, such as "multiply (reverse)". `first` is the index in the
/// path of the frame just inside that line.
std::string reverse_call_name(const Profile& profile, const Path& path, std::size_t first);

}  // namespace stackshot
