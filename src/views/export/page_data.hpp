#pragma once

#include <string>

#include "stackshot/analysis/profile.hpp"
#include "stackshot/views/layout.hpp"

namespace stackshot {

/// The JSON that the report's script reads. share/report/data.js describes it.
std::string page_data(const Profile& profile, const TextStyle& style, const std::string& options);

}  // namespace stackshot
