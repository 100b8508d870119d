#pragma once

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// Fills the profile's sites, site_of_frame and file_names.
void find_sites(Profile& profile);

}  // namespace stackshot
