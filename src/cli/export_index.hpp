#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot::cli {

/// The index that is to lie at `output`. Each recording's page is written beside it, by `report`, unless it
/// was already made from that recording with these `options`, which are the words that gave the selection.
std::string export_index(const std::vector<std::string>& recordings, const std::string& output,
                         const Selection& selection, const std::string& options,
                         const std::function<std::string(const Profile&)>& report);

}  // namespace stackshot::cli
