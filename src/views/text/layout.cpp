#include "stackshot/views/text/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "stackshot/support/subprocess.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr std::string_view kCut = "...";

/// The bytes of the longest start of the text that fits.
std::size_t fitting(std::string_view text, std::size_t width) {
  std::size_t bytes = 0;
  while (bytes < text.size()) {
    const Glyph glyph = first_glyph(text.substr(bytes));
    if (glyph.columns > width) break;
    width -= glyph.columns;
    bytes += glyph.bytes;
  }
  return bytes;
}

/// Just past the last space up to `end` that does not part a number from its unit, or else `end`.
std::size_t after_last_break(std::string_view text, std::size_t end) {
  for (std::size_t at = end; at > 0; --at) {
    if (text[at] == ' ' && std::isdigit(static_cast<unsigned char>(text[at - 1])) == 0) return at + 1;
  }
  return end;
}

std::string inked(const std::string& text, Ink ink) {
  constexpr std::array kCodes = {"", "1", "2", "36", "33"};
  if (ink == Ink::plain || text.empty()) return text;
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(ink)), text);
}

}  // namespace

std::size_t columns(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    width += glyph.columns;
    text.remove_prefix(glyph.bytes);
  }
  return width;
}

std::string clip(std::string_view text, std::size_t width) {
  std::string shown = printable(text);
  if (columns(shown) <= width) return shown;
  if (width <= kCut.size()) return std::string(width, '.');
  return shown.substr(0, fitting(shown, width - kCut.size())) + std::string(kCut);
}

std::string clip_start(std::string_view text, std::size_t width) {
  std::string shown = printable(text);
  if (columns(shown) <= width) return shown;
  std::string_view rest = shown;
  int nesting = 0;
  std::size_t left = columns(rest);
  for (std::size_t at = 0; at < shown.size() && left > width; ++at) {
    nesting += shown[at] == '<' ? 1 : shown[at] == '>' ? -1 : 0;
    const bool ends_scope = shown[at] == '/' || (at > 0 && shown[at - 1] == ':' && shown[at] == ':');
    if (!ends_scope || nesting != 0) continue;
    const std::string_view scope = rest.substr(0, rest.size() - (shown.size() - at - 1));
    left -= columns(scope);
    rest.remove_prefix(scope.size());
  }
  return clip(rest, width);
}

std::string pad(std::string_view text, std::size_t width) {
  std::string shown = printable(text);
  return shown.append(width - std::min(width, columns(shown)), ' ');
}

void TextLines::line(const std::vector<Span>& spans) {
  std::size_t room = style_.width;
  for (const Span& span : spans) {
    const std::string shown = clip(span.text, room);
    room -= columns(shown);
    text_ += style_.colour && !trim(shown).empty() ? inked(shown, span.ink) : shown;
  }
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
  ++height_;
  spill_if_long(text_, spill_);
}

void TextLines::paragraph(std::string_view text, Ink ink, std::size_t margin) {
  const std::string shown = printable(text);
  std::string_view rest = shown;
  for (std::string indent(margin, ' '); !rest.empty(); indent.assign(margin + 2, ' ')) {
    std::size_t end = fitting(rest, style_.width - indent.size());
    if (end < rest.size()) end = after_last_break(rest, end);
    line(indent + std::string(trim(rest.substr(0, end))), ink);
    rest.remove_prefix(end);
  }
}

void TextLines::wrapped(std::string_view text) {
  const std::string shown = printable(text);
  std::string_view rest = shown;
  for (std::string indent; !rest.empty(); indent = "    ") {
    const std::size_t end = fitting(rest, style_.width - indent.size());
    line(indent + std::string(rest.substr(0, end)), Ink::plain);
    rest.remove_prefix(end);
  }
}

void TextLines::whole_line(std::string_view text) {
  text_ += printable(text) + '\n';
  ++height_;
}

void TextLines::append(const TextLines& other) {
  text_ += other.text_;
  height_ += other.height_;
}

std::string share_columns(const Share& share) {
  return fmt::format(" {:>4}% {:>4}-{:<3}", points(share.value), std::lround(share.low * 100),
                     std::lround(share.high * 100));
}

std::string ranges_text(std::vector<int> numbers) {
  std::ranges::sort(numbers);
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && std::int64_t{numbers[last + 1]} - numbers[last] <= 1) ++last;
    ranges.push_back(numbers[first] == numbers[last] ? std::to_string(numbers[first])
                                                     : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return joined(ranges, ",");
}

std::string shell_word(std::string_view text) { return shell_line({std::string(text)}); }

}  // namespace stackshot
