#pragma once

// A window is saved now and then while it is open, so that a sampler that is killed leaves most of it.

#include <string>
#include <string_view>

namespace stackshot {

/// The note that such a recording has.
inline constexpr std::string_view kPartialNote =
    "This recording is partial: its window was still open, and its sampler was killed or has yet to finish.";

/// Where it goes while an earlier run's recording has its name.
inline std::string partial_name(const std::string& path) { return path + ".partial"; }

}  // namespace stackshot
