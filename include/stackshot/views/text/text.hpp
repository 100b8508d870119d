#pragma once

// The views for a terminal.

#include <string>
#include <vector>

#include "stackshot/analysis/profile/overview.hpp"
#include "stackshot/analysis/query/lookup.hpp"
#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {

/// The first screen, or the plain list. `arguments` are the shell words with which a suggested command
/// reads the same samples; with none, no command is suggested.
std::string report_text(const Profile& profile, const TextStyle& style, const std::string& arguments);

struct SectionTitles {
  std::string own;
  std::string operators;
  std::string libraries;
  std::string kinds;
};

SectionTitles section_titles(const Profile& profile, const Screen& screen);

/// What a report warns of, but for thin evidence. Not yet printable().
std::vector<std::string> header_warnings(const Profile& profile, const Overview& overview);

/// The first `shown` of the samples as whole stacks, and the ids of some others. `target` may have no sites.
std::string samples_text(const Profile& profile, const std::vector<Id>& samples, std::size_t shown,
                         const SiteGroup& target, const TextStyle& style);

std::string dump_text(const Profile& profile, const TextStyle& style);

std::string callers_text(const Profile& profile, const SiteGroup& target, const TextStyle& style);

std::string annotation_text(const Profile& profile, const SiteGroup& target, const TextStyle& style);

std::string diff_text(const Profile& base, const Profile& changed, const TextStyle& style);

}  // namespace stackshot
