#pragma once

// What --json prints. docs/reports.md lists the keys; none may be removed or changed.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/analysis/query/lookup.hpp"

namespace stackshot {

std::string report_json(const Profile& profile, std::optional<std::size_t> top = std::nullopt);
std::string samples_json(const Profile& profile, const std::vector<Id>& samples);
std::string callers_json(const Profile& profile, const SiteGroup& target);
std::string annotation_json(const Profile& profile, const SiteGroup& target);
std::string diff_json(const Profile& base, const Profile& changed,
                      std::optional<std::size_t> top = std::nullopt);

}  // namespace stackshot
