#include "stackshot/support/text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>

namespace stackshot {
namespace {

bool steers_terminal(utf8proc_int32_t character) {
  const bool reorders =
      (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
  return character < 0x20 || (character >= 0x7f && character < 0xa0) || reorders;
}

}  // namespace

Glyph first_glyph(std::string_view text) {
  if (text[0] >= ' ' && text[0] <= '~') return {};
  utf8proc_int32_t character = 0;
  const auto size = ::utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       std::ssize(text), &character);
  if (size < 0 || steers_terminal(character)) return {.is_printable = false};
  return {static_cast<std::size_t>(size), static_cast<std::size_t>(::utf8proc_charwidth(character))};
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    if (glyph.is_printable) {
      result += text.substr(0, glyph.bytes);
    } else {
      result += text[0] == '\t' ? " " : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(glyph.bytes);
  }
  return result;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    // Several times as fast as find_first_of, over a program's headers.
    lines.emplace_back(text.begin(),
                       std::ranges::find_if(text, [](char one) { return one == '\n' || one == '\r'; }));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  }
  return lines;
}

}  // namespace stackshot
