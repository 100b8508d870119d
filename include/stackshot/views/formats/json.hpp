#pragma once

// What --json prints. docs/exports.md lists the keys; none may be removed or changed.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/analysis/query/lookup.hpp"
#include "stackshot/views/spill.hpp"

namespace stackshot {

// Each takes profiles of threads' time, as `analyze` gives them.
std::string report_json(const Profile& profile, std::optional<std::size_t> top = std::nullopt,
                        const Spill& spill = {});
std::string samples_json(const Profile& profile, const std::vector<Id>& samples, const Spill& spill = {});
std::string dump_json(const Profile& profile, const Spill& spill = {});
std::string callers_json(const Profile& profile, const SiteGroup& target, const Spill& spill = {});
std::string annotation_json(const Profile& profile, const SiteGroup& target, const Spill& spill = {});

}  // namespace stackshot
