#pragma once

// Pictures, and the formats of other tools. Each gives a whole file's bytes, made from the matched samples.

#include <optional>
#include <string>

#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/analysis/query/call_graph.hpp"
#include "stackshot/analysis/query/flame_tree.hpp"

namespace stackshot {

/// The same samples by the wall clock, where threads work at once. Formats with several measures hold both.
std::optional<Profile> parallel_wall_clock(const Profile& profile);

std::string dot_text(const Profile& profile, const CallGraph& graph);
std::string flamegraph_svg(const Profile& profile, Recursion recursion);
std::string folded_text(const Profile& profile);
std::string pprof_bytes(const Profile& profile);
std::string speedscope_json(const Profile& profile);
std::string callgrind_text(const Profile& profile);

}  // namespace stackshot
