#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot::cli {

/// The index that is to lie at `output`. Each recording's NAME.html is written beside it, by `report`,
/// where that is missing or is one of ours and older than the recording.
std::string export_index(const std::vector<std::string>& recordings, const std::string& output,
                         const Selection& selection,
                         const std::function<std::string(const Profile&)>& report);

}  // namespace stackshot::cli
