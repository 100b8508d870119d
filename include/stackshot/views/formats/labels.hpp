#pragma once

// What the exports call things. All of it is printable().

#include <string>
#include <string_view>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// A name or path of bounded length, since formats repeat it for each site or stack. One that is cut ends in
/// its checksum, which keeps it apart from others.
std::string bounded_name(const Profile& profile, std::string_view name);

/// "refine (mesh.cpp:88)". Takes the marks of flame_tree.hpp too.
std::string site_label(const Profile& profile, Id site);

/// "worker (4243)", after its rank where it has one.
std::string thread_label(const Recording& recording, Id thread);

/// What a thread is ranked under by --by process or thread: that one's index, and its name.
Id owner_of(const Recording& recording, Id thread, Owner owner);
std::string owner_name(const Recording& recording, Id thread, Owner owner);

/// The programs whose samples are counted, the busiest first.
std::string profile_title(const Profile& profile);

/// "solver: 100 samples over 10.0 s, 1 thread", and what was left out.
std::string profile_caption(const Profile& profile);

}  // namespace stackshot
