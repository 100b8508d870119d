#include <fmt/format.h>

#include <cmath>
#include <map>

#include "stackshot/support/markup.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/formats/exports.hpp"
#include "stackshot/views/formats/labels.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kNodeWidth = 40;
constexpr std::size_t kTooltipWidth = 300;

/// For between double quotes. Graphviz reads entities and backslashes there.
std::string dot_string(std::string_view text) { return replace_each(xml_text(text), {{"\\", "&#92;&#92;"}}); }

/// A name or path that fits a node. Where its outer scopes or folders had to go, a mark says so.
std::string label_end(std::string_view text) {
  const std::string shown = clip_start(text, kNodeWidth);
  const bool lost_start = !printable(text).starts_with(shown.substr(0, shown.find("...")));
  return dot_string(lost_start && !shown.starts_with("...") ? "..." + shown : shown);
}

std::string node_text(const Profile& profile, const Row& node, bool is_named) {
  const Site& site = profile.sites[node.site];
  const double size = std::sqrt(node.share.value);
  std::string label = points(node.share.value) + "%";
  const std::string place = profile.place_of(site);
  if (is_named && profile.name_of(site) != place) label += "\\n" + label_end(profile.name_of(site));
  label += "\\n" + label_end(place);
  if (site.mine && !profile.source_of(site).empty())
    label += "\\n" + dot_string(clip(profile.source_of(site), kNodeWidth));
  const double hue = site.mine ? 0.07 : 0.59;
  const double saturation = site.mine ? 0.08 + 0.42 * node.share.value : 0.04 + 0.2 * node.share.value;
  return fmt::format(
      "    s{0} [id=\"site-{0}\" class=\"{1}\" label=\"{2}\" tooltip=\"{3}\" fontsize={4:.1f} "
      "fillcolor=\"{5:.2f} {6:.2f} 1\" color=\"{5:.2f} 0.55 0.75\"]\n",
      node.site, site.mine ? "mine" : "library", label,
      dot_string(clip(site_label(profile, node.site), kTooltipWidth)), 9 + 6 * size, hue, saturation);
}

std::string edge_text(const CallEdge& edge) {
  return fmt::format(
      "  s{0} -> s{1} [id=\"call-{0}-{1}\" label=\"  {2}%\" tooltip=\"{3}\" penwidth={4:.1f} weight={5} "
      "style={6}]\n",
      edge.caller, edge.callee, points(edge.share.value),
      edge.direct ? "calls" : "calls, through sites left out", 0.8 + 3.5 * edge.share.value,
      1 + std::lround(20 * edge.share.value), edge.direct ? "solid" : "dashed");
}

}  // namespace

std::string dot_text(const Profile& profile, const CallGraph& graph) {
  std::string text =
      "digraph stackshot {\n"
      "  graph [fontname=Helvetica fontsize=11 labelloc=t labeljust=l newrank=true nodesep=0.25 "
      "ranksep=0.2]\n"
      "  node [fontname=Helvetica shape=box style=\"filled,rounded\" margin=\"0.12,0.05\"]\n"
      "  edge [fontname=Helvetica fontsize=10 color=\"#7b8594\" fontcolor=\"#4b5563\" arrowsize=0.7]\n";
  text += fmt::format(
      "  graph [pad=0.2 label=\"{}\\l{} of {}, each with the share of samples that it is on. Your code is "
      "orange.\\l"
      "A dashed arrow passes sites left out.\\l \\l\"]\n",
      dot_string(profile_caption(profile)), graph.nodes.size(), counted(graph.all_sites, "site"));

  std::map<std::pair<Id, std::string_view>, std::vector<const Row*>> functions;
  for (const Row& node : graph.nodes) {
    const Site& site = profile.sites[node.site];
    functions[{site.module, profile.name_of(site)}].push_back(&node);
  }
  for (std::size_t number = 0; const auto& [function, sites] : functions) {
    // A function with one site needs no box, whose label the arrows would cross.
    if (sites.size() == 1) {
      text += node_text(profile, *sites[0], true);
      continue;
    }
    std::string nodes;
    for (const Row* site : sites) nodes += node_text(profile, *site, false);
    text += fmt::format(
        "  subgraph cluster_{} {{\n"
        "    graph [label=\"{}\" tooltip=\"{}\" style=\"filled,rounded\" color=\"#d9dde3\" "
        "fillcolor=\"#f6f7f9\"]\n{}  }}\n",
        number++, label_end(function.second), dot_string(clip(function.second, kTooltipWidth)), nodes);
  }
  for (const CallEdge& edge : graph.edges) text += edge_text(edge);
  return text + "}\n";
}

}  // namespace stackshot
