#pragma once

#include <string>

#include "stackshot/analysis/compare/diff.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {

/// One file that loads nothing and runs no script: the rows of `diff`, and a flame graph of both sides.
std::string diff_html(const Diff& diff, const TextStyle& style);

}  // namespace stackshot
