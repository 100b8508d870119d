#pragma once

// Putting text into other languages, so that it stays text there.

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace stackshot {

using Replacements = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// Works in one pass, so that nothing inside a replacement is replaced again.
std::string replace_each(std::string_view text, Replacements replacements);

/// Puts each value in place of its @NAME@.
std::string fill(std::string_view pattern, Replacements values);

/// For the content or a quoted attribute of an HTML or XML element.
std::string xml_text(std::string_view text);

}  // namespace stackshot
