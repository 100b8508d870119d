#pragma once

#include <string>

#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {

/// The JSON that the report's script reads. share/report/data.js describes it.
std::string page_data(const Profile& profile, const TextStyle& style, const std::string& options);

}  // namespace stackshot
