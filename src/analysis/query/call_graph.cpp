#include "stackshot/analysis/query/call_graph.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace stackshot {
namespace {

constexpr std::size_t kEdgesPerNode = 2;
constexpr double kSlightEdge = 0.02;  // Of the heaviest site.
constexpr double kNearlyAll = 0.95;

/// The edges between the kept sites, by decreasing share.
std::vector<CallEdge> edges_between(const Profile& profile, const std::vector<Row>& nodes) {
  std::vector<bool> kept(profile.sites.size());
  for (const Row& node : nodes) kept[node.site] = true;

  struct Tally {
    std::vector<Id> traces;
    bool direct = false;
  };
  std::map<std::pair<Id, Id>, Tally> tallies;
  for (Id trace = 0; trace < profile.traces.size(); ++trace) {
    const std::vector<Id>& sites = profile.path_of(profile.traces[trace]).sites;
    std::optional<std::size_t> inner;
    for (std::size_t level = 0; level < sites.size(); ++level) {
      if (!kept[sites[level]]) continue;
      if (inner && (sites[level] != sites[*inner] || profile.selection.by != RankBy::module)) {
        Tally& tally = tallies[{sites[level], sites[*inner]}];
        if (tally.traces.empty() || tally.traces.back() != trace) tally.traces.push_back(trace);
        tally.direct |= *inner + 1 == level;
      }
      inner = level;
    }
  }

  std::vector<CallEdge> edges;
  edges.reserve(tallies.size());
  for (const auto& [ends, tally] : tallies) {
    edges.push_back({ends.first, ends.second, profile.share_of(tally.traces), tally.direct});
  }
  std::ranges::stable_sort(edges, {}, [](const CallEdge& edge) { return share_order(edge.share); });
  return edges;
}

/// By site. Share alone would fill the picture with one chain of library frames. What tells something is
/// the user's code, the first call out of it or out of a module, and the places where time stops or divides.
std::vector<double> interest_of_sites(const Profile& profile, const std::vector<Row>& rows) {
  std::vector<double> entered(profile.sites.size());
  std::vector<double> passed_on(profile.sites.size());
  for (const CallEdge& edge : edges_between(profile, rows)) {
    const Site& caller = profile.sites[edge.caller];
    // The way in through the C runtime is on every stack, and is no news.
    const bool is_news = edge.share.value < kNearlyAll * rows.front().share.value;
    if (caller.mine || (is_news && caller.module != profile.sites[edge.callee].module)) {
      entered[edge.callee] += edge.share.value;
    }
    passed_on[edge.caller] = std::max(passed_on[edge.caller], edge.share.value);
  }
  std::vector<double> interest(profile.sites.size());
  for (const Row& row : rows) {
    const double share = row.share.value;
    const double divided = std::max(share - passed_on[row.site], row.self.value);
    const double as_entry = std::min(entered[row.site], share) / 2;
    interest[row.site] = profile.sites[row.site].mine ? share + divided : std::max(divided, as_entry);
  }
  return interest;
}

}  // namespace

CallGraph call_graph(const Profile& profile, std::size_t most_nodes) {
  CallGraph graph{.nodes = rank_sites(profile)};
  graph.all_sites = graph.nodes.size();
  if (graph.nodes.size() > most_nodes) {
    const std::vector<double> interest = interest_of_sites(profile, graph.nodes);
    std::ranges::stable_sort(graph.nodes, std::greater(), [&](const Row& row) { return interest[row.site]; });
    graph.nodes.resize(most_nodes);
    std::erase_if(graph.nodes, [&](const Row& row) { return interest[row.site] < 1e-9; });
    std::ranges::stable_sort(graph.nodes, {}, [](const Row& row) { return share_order(row.share); });
  }

  // A slight edge, or one past the limit, stays only where it is the heaviest way into its site.
  const bool is_pruned = graph.nodes.size() < graph.all_sites;
  std::set<Id> reached;
  for (const CallEdge& edge : edges_between(profile, graph.nodes)) {
    const bool first_way_in = edge.caller != edge.callee && reached.insert(edge.callee).second;
    const bool is_slight = is_pruned && edge.share.value < kSlightEdge * graph.nodes.front().share.value;
    if (first_way_in || (!is_slight && graph.edges.size() / kEdgesPerNode < most_nodes))
      graph.edges.push_back(edge);
  }
  return graph;
}

}  // namespace stackshot
