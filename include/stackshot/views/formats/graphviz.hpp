#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stackshot {

/// A graph in the dot language as SVG, or nothing where Graphviz is not installed. Throws Error if it fails.
std::optional<std::string> lay_out(std::string_view graph);

}  // namespace stackshot
