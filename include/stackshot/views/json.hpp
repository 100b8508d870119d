#pragma once

// What --json prints. docs/reports.md lists the keys; none may be removed or changed.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/analysis/profile.hpp"

namespace stackshot {

std::string report_json(const Profile& profile, std::optional<std::size_t> top = std::nullopt);
std::string samples_json(const Profile& profile, const std::vector<Id>& samples);

}  // namespace stackshot
