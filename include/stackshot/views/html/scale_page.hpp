#pragma once

#include <string>

#include "stackshot/analysis/compare/scale.hpp"
#include "stackshot/views/text/layout.hpp"

namespace stackshot {

/// One file that loads nothing and runs no script: the rows of `scale`, and their plot on log axes.
std::string scale_html(const Scale& scale, const TextStyle& style);

}  // namespace stackshot
