#pragma once

// A long stack, folded for reading.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "stackshot/analysis/query/lookup.hpp"

namespace stackshot {

/// Adjacent frames of a path, by their indexes.
struct FrameRun {
  enum class Kind : std::uint8_t { shown, recursion, library };

  Kind kind = Kind::shown;
  std::size_t first = 0;
  std::size_t count = 0;
};

/// Covers the path, innermost first. Each site of `keep` is shown at least once.
std::vector<FrameRun> fold_path(const Profile& profile, const Path& path, const SiteGroup& keep);

}  // namespace stackshot
