#include "stackshot/analysis/names/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace stackshot {

std::string points(double share) {
  if (share > 0) share += 1e-9;  // An exact half must not depend on the order of a sum.
  if (share > 0 && share < 0.005) return "<1";
  return std::to_string(share < 1 ? std::min(std::lround(share * 100), 99L) : 100);
}

std::string duration_text(double seconds) {
  if (seconds < 0.001) return fmt::format("{:.2f} ms", seconds * 1e3);
  if (seconds < 0.1) return fmt::format("{:.1f} ms", seconds * 1e3);
  if (seconds < 10) return fmt::format("{:.2f} s", seconds);
  if (seconds < 600) return fmt::format("{:.1f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.1f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

std::string counted(std::size_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != &parts.front()) text += separator;
    text += part;
  }
  return text;
}

std::string short_text(std::string_view text) {
  constexpr std::size_t kEndBytes = 50;
  if (text.size() <= 2 * kEndBytes) return std::string(text);
  const auto glyph_start = [&](std::size_t at) {
    while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xc0U) == 0x80) --at;
    return at;
  };
  const std::size_t tail = std::max(glyph_start(text.size() - kEndBytes), kEndBytes);
  return fmt::format("{}...{}", text.substr(0, glyph_start(kEndBytes)), text.substr(tail));
}

}  // namespace stackshot
