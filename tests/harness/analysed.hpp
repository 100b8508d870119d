#pragma once

#include <string>

#include "harness/synthetic.hpp"
#include "stackshot/analysis/profile/ranking.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot::test {

/// A synthetic recording with its profile.
struct Analysed {
  explicit Analysed(const Synthetic& synthetic, const Selection& selection = {});
  explicit Analysed(Recording given, const Selection& selection = {});
  Analysed(const Analysed&) = delete;

  /// The one row with this place or name. Throws unless there is exactly one.
  Row row(const std::string& place_or_name) const;
  std::string place(Id site) const { return profile.place_of(profile.sites[site]); }
  std::string name(Id site) const { return std::string(profile.name_of(profile.sites[site])); }
  std::string report(const TextStyle& style = {}) const;

  Recording recording;
  Profile profile;
};

inline Pattern pattern(const std::string& text) { return {text, "pattern"}; }

}  // namespace stackshot::test
