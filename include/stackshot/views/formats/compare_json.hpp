#pragma once

// What --json prints for `diff` and `scale`. docs/exports.md lists the keys; none may be removed or changed.

#include <cstddef>
#include <optional>
#include <string>

#include "stackshot/analysis/compare/diff.hpp"
#include "stackshot/analysis/compare/scale.hpp"
#include "stackshot/views/spill.hpp"

namespace stackshot {

/// The profiles are those that were compared, of threads' time. `limit` is that of --fail-if-slower.
std::string diff_json(const Diff& diff, const Profile& base, const Profile& changed,
                      std::optional<double> limit, std::optional<std::size_t> top = std::nullopt,
                      const Spill& spill = {});
std::string scale_json(const Scale& scale, std::optional<std::size_t> top = std::nullopt,
                       const Spill& spill = {});

}  // namespace stackshot
