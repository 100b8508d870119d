#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "stackshot/analysis/query/flame_tree.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/views/assets.hpp"
#include "stackshot/views/formats/exports.hpp"
#include "stackshot/views/formats/labels.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kRowHeight = 18;
constexpr std::size_t kHeaderHeight = 56;
constexpr std::size_t kLabelWidth = 180;  // What a box of the whole width can show.

/// Warm for the user's code and cool for the rest. Each function keeps one shade.
std::string colour_of(const Profile& profile, Id site) {
  if (is_mark(site)) return "#d5d8dd";
  const std::uint32_t shade = checksum(profile.name_of(profile.sites[site])) % 32;
  return profile.sites[site].mine ? fmt::format("#fc{:02x}{:02x}", 165 + shade, 100 + shade)
                                  : fmt::format("#{:02x}{:02x}f0", 175 + shade, 200 + shade / 2);
}

struct Look {
  std::string label;
  std::string colour;
};

}  // namespace

std::string flamegraph_svg(const Profile& profile, Recursion recursion) {
  const FlameTree tree = flame_tree(profile, recursion);
  std::map<Id, Look> looks;
  std::string frames;
  std::size_t rows = 0;
  for (const FlameNode& node : tree.nodes) {
    rows = std::max(rows, node.depth + 1);
    Look& look = looks[node.site];
    if (look.colour.empty())
      look = {xml_text(clip(site_label(profile, node.site), kLabelWidth)), colour_of(profile, node.site)};
    // A nested <svg> cuts the label off at the frame's edge, at any width and zoom.
    frames +=
        fmt::format(R"(<svg x="{0:.4f}%" y="{1}" width="{2:.4f}%" height="{3}"><title>{4}: {5}%, {6}</title>)"
                    R"(<rect width="100%" height="100%" fill="{7}"/><text x="4" y="13">{4}</text></svg>{8})",
                    100 * node.start / tree.weight, node.depth * kRowHeight, 100 * node.weight / tree.weight,
                    kRowHeight, look.label, points(profile.share_of(node.hits, node.weight).value),
                    counted(node.hits, "sample"), look.colour, '\n');
  }
  return fill(asset("flamegraph/picture.svg"),
              {{"CAPTION", xml_text(profile_caption(profile))},
               {"FOLDS", tree.has_folds ? " Recursion is folded, which --all undoes." : ""},
               {"HEIGHT", std::to_string(kHeaderHeight + (rows + 1) * kRowHeight)},
               {"TOP", std::to_string(kHeaderHeight)},
               {"FRAMES", frames},
               {"SCRIPT", asset("flamegraph/zoom.js")}});
}

}  // namespace stackshot
