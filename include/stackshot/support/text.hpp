#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stackshot {

struct Glyph {
  std::size_t bytes = 1;
  std::size_t columns = 1;
  bool is_printable = true;
};

/// The character that a text starts with, or its first byte where that is not a printable one.
Glyph first_glyph(std::string_view text);

/// Valid UTF-8 that cannot steer a terminal: a tab becomes a space, and control characters and stray
/// bytes are spelled as \xNN. Every name, path and source line goes through this on its way to one.
std::string printable(std::string_view text);

std::string_view trim(std::string_view text);

/// The pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The lines of a text file, as a compiler counts them: each ends in LF, CRLF or CR. Without those, and
/// without a byte-order mark.
std::vector<std::string_view> split_lines(std::string_view text);

/// The value, where the whole text is one that fits.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace stackshot
