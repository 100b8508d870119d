#pragma once

#include <cstddef>
#include <vector>

#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/analysis/profile/ranking.hpp"

namespace stackshot {

inline constexpr std::size_t kReadableNodes = 28;

struct CallEdge {
  Id caller = 0;  // Sites.
  Id callee = 0;
  Share share;          // Counted once per sample, however often a recursion takes the edge.
  bool direct = false;  // On some sample, no pruned site lies between the two.
};

struct CallGraph {
  std::vector<Row> nodes;       // By decreasing share.
  std::vector<CallEdge> edges;  // Likewise.
  std::size_t all_sites = 0;    // Before pruning.
};

/// Keeps the sites that tell the most, at most `most_nodes`, and joins them across those that it drops.
CallGraph call_graph(const Profile& profile, std::size_t most_nodes);

}  // namespace stackshot
