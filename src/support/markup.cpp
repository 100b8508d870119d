#include "stackshot/support/markup.hpp"

#include <algorithm>

#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

std::string replace_between(std::string_view text, Replacements replacements, std::string_view mark) {
  std::string result;
  while (!text.empty()) {
    const auto* found = std::ranges::find_if(replacements, [&](const auto& entry) {
      return text.starts_with(mark) && text.substr(mark.size()).starts_with(entry.first) &&
             text.substr(mark.size() + entry.first.size()).starts_with(mark);
    });
    const bool matches = found != replacements.end();
    result += matches ? found->second : text.substr(0, 1);
    text.remove_prefix(matches ? found->first.size() + 2 * mark.size() : 1);
  }
  return result;
}

}  // namespace

std::string replace_each(std::string_view text, Replacements replacements) {
  return replace_between(text, replacements, "");
}

std::string fill(std::string_view pattern, Replacements values) {
  return replace_between(pattern, values, "@");
}

std::string xml_text(std::string_view text) {
  // XML has no way to write U+FFFE or U+FFFF.
  return replace_each(printable(text), {{"&", "&amp;"},
                                        {"<", "&lt;"},
                                        {">", "&gt;"},
                                        {"\"", "&quot;"},
                                        {"\xef\xbf\xbe", "\ufffd"},
                                        {"\xef\xbf\xbf", "\ufffd"}});
}

}  // namespace stackshot
