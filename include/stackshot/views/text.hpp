#pragma once

// The views for a terminal.

#include <string>
#include <vector>

#include "stackshot/analysis/profile.hpp"
#include "stackshot/views/layout.hpp"

namespace stackshot {

/// The first screen, or the plain list. `arguments` are the shell words with which a suggested command
/// reads the same samples.
std::string report_text(const Profile& profile, const TextStyle& style, const std::string& arguments);

std::string samples_text(const Profile& profile, const std::vector<Id>& samples, const TextStyle& style);

std::string dump_text(const Profile& profile, const TextStyle& style);

}  // namespace stackshot
