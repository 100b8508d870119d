#pragma once

// A profile as the rule for the rows takes it. All that is known of particular libraries goes in here.

#include <optional>
#include <string>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/analysis/screen/autodiff.hpp"
#include "stackshot/analysis/screen/row_rule.hpp"

namespace stackshot {

/// A place has the id of one of its sites. Nothing here but `stacks` depends on which samples count.
class Places {
 public:
  explicit Places(const Profile& profile);

  Id of_site(Id site) const { return place_of_site_[site]; }
  const std::vector<PlaceClass>& classes() const { return classes_; }
  const StanRun& stan() const { return stan_; }
  /// Without hits or weight.
  CountedStack stack_of(const Path& path) const;
  /// By trace.
  const std::vector<CountedStack>& stacks() const { return stacks_; }

  /// For each of these places, the traces that it is on.
  std::vector<std::vector<Id>> traces_on(const std::vector<Id>& places) const;
  /// Whether a reader is told of the place by its line.
  bool is_line(Id place) const;
  /// For a place with no name, "MODULE+0xADDRESS under" its nearest named caller on the heaviest of these
  /// traces. For any other, its function's name.
  std::string name_of(Id place, const std::vector<Id>& traces) const;

 private:
  const Profile& profile_;
  StanRun stan_;
  std::vector<Id> place_of_site_;
  std::vector<PlaceClass> classes_;
  std::vector<bool> is_startup_, is_runtime_;  // By site.
  std::vector<CountedStack> stacks_;
  mutable std::vector<bool> is_listed_;  // By place. All false between calls.
};

}  // namespace stackshot
