#pragma once

// The argument values that samples hold.

#include <cstddef>
#include <string>
#include <vector>

#include "stackshot/analysis/query/lookup.hpp"

namespace stackshot {

/// For each frame of the sample's path, its arguments. Empty where the sample has none.
std::vector<std::vector<const Argument*>> arguments_by_frame(const Profile& profile, Id sample);

/// `n=400, path="a" (read later), x=?`. Not yet printable().
std::string arguments_text(const std::vector<const Argument*>& arguments);

/// `write of 1 byte to out.log`, or with no size `fsync out.log`. Not yet printable().
std::string call_text(const std::string& syscall, const Object& object);

/// One argument of a function, with its known values.
struct CommonValues {
  struct Value {
    const Argument* argument = nullptr;
    std::size_t samples = 0;
  };

  std::string name;
  std::vector<Value> values;  // The commonest first.
};

/// The arguments of the target's innermost frame on each matched sample.
std::vector<CommonValues> common_values(const Profile& profile, const SiteGroup& target);

}  // namespace stackshot
