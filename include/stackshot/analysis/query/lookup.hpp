#pragma once

// From what a user types to the sites that are meant.

#include <optional>
#include <string>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// One thing in the source. It may be several sites: a function's lines, or a template's instances.
struct SiteGroup {
  enum class Kind : std::uint8_t { line, function, file };

  Kind kind = Kind::line;
  std::string label;
  std::vector<Id> sites;  // Ascending.

  bool has(Id site) const;
};

/// FILE:LINE with any end of the path, MODULE+0xADDRESS, or a function's name with any of its inner scopes
/// and perhaps FILE: or MODULE: in front; under --by module, a module's name. Throws an Error with the
/// candidates unless it is exactly one thing.
SiteGroup find_site(const Profile& profile, const std::string& text);

/// The same for a function or a source file.
SiteGroup find_source(const Profile& profile, const std::string& text);

/// What find_site takes for this site's function.
std::string site_argument(const Profile& profile, Id site);

/// Those of the samples that the target is on.
std::vector<Id> samples_on(const Profile& profile, const SiteGroup& target, const std::vector<Id>& samples);

}  // namespace stackshot
