#pragma once

#include <string>

#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/views/text/layout.hpp"
#include "whole_job.hpp"

namespace stackshot {

/// What the masthead says.
std::vector<std::string> page_facts(const Profile& profile, const Overview& overview);

/// The JSON that the report's script reads. share/report/data.js describes it.
std::string page_data(const Profile& profile, const WholeJob& job, const TextStyle& style,
                      const std::string& options);

}  // namespace stackshot
