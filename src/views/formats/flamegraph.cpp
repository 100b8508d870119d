#include <fmt/format.h>

#include <algorithm>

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
constexpr double kNarrowest = 0.0005;  // Of the width, which is less than a pixel.

/// Warm for the user's code and cool for the rest. Each function keeps one shade.
std::string colour_of(const Profile& profile, Id site) {
  if (site == kMissingFrames) return "#d5d8dd";
  const std::uint32_t shade = checksum(profile.name_of(profile.sites[site])) % 32;
  return profile.sites[site].mine ? fmt::format("#fc{:02x}{:02x}", 165 + shade, 100 + shade)
                                  : fmt::format("#{:02x}{:02x}f0", 175 + shade, 200 + shade / 2);
}

}  // namespace

std::string flamegraph_svg(const Profile& profile) {
  double whole = 0;
  for (const Trace& trace : profile.traces) whole += trace.weight;

  std::string frames;
  std::size_t rows = 0;
  for (const FlameNode& node : flame_tree(profile)) {
    if (!(node.weight / whole >= kNarrowest)) continue;
    rows = std::max(rows, node.depth + 1);
    // A nested <svg> cuts the label off at the frame's edge, at any width and zoom.
    frames += fmt::format(
        R"(<svg x="{0:.4f}%" y="{1}" width="{2:.4f}%" height="{3}"><title>{4}: {5}%, {6}</title>)"
        R"(<rect width="100%" height="100%" fill="{7}"/><text x="4" y="13">{4}</text></svg>{8})",
        100 * node.start / whole, node.depth * kRowHeight, 100 * node.weight / whole, kRowHeight,
        xml_text(site_label(profile, node.site)), points(profile.share_of(node.hits, node.weight).value),
        counted(node.hits, "sample"), colour_of(profile, node.site), '\n');
  }
  return fill(asset("flamegraph/picture.svg"),
              {{"CAPTION", xml_text(profile_caption(profile))},
               {"HEIGHT", std::to_string(kHeaderHeight + (rows + 1) * kRowHeight)},
               {"TOP", std::to_string(kHeaderHeight)},
               {"FRAMES", frames},
               {"SCRIPT", asset("flamegraph/zoom.js")}});
}

}  // namespace stackshot
