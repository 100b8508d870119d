#pragma once

// What the exports call things. All of it is printable().

#include <string>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// "refine (mesh.cpp:88)". Takes kMissingFrames too.
std::string site_label(const Profile& profile, Id site);

/// "worker (4243)", after its rank where it has one.
std::string thread_label(const Recording& recording, Id thread);

/// The programs whose samples are counted, the busiest first.
std::string profile_title(const Profile& profile);

/// "solver: 100 samples over 10.0 s, 1 thread", and what was left out.
std::string profile_caption(const Profile& profile);

}  // namespace stackshot
