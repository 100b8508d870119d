// simdjson says that a text is wrong, but not where. A second, slow parser reads the few texts that are.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "reader.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// Checked before parsing, because the parser would spend memory on every level.
bool nests_too_deeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size() && depth <= kMostNesting; ++at) {
    const char character = text[at];
    if (character == '"') in_string = !in_string;
    if (in_string && character == '\\') ++at;
    if (!in_string && (character == '[' || character == '{')) ++depth;
    if (!in_string && (character == ']' || character == '}')) --depth;
  }
  return depth > kMostNesting;
}

}  // namespace

Error diagnose(std::string_view text, const std::string& origin) {
  if (trim(text).empty()) return unreadable(origin, "the file is empty", kCopyAgain);
  if (nests_too_deeply(text)) {
    return unreadable(
        origin, fmt::format("it is nested more than {} levels deep, so it is not a recording", kMostNesting),
        kNameARecording);
  }
  // The slow parser takes a zero byte for the end.
  std::size_t byte = text.find('\0') + 1;
  try {
    std::ignore = nlohmann::json::parse(text, [](auto&&...) { return false; });
  } catch (const nlohmann::json::parse_error& error) {
    if (error.byte > text.size()) return unreadable(origin, "the file is cut short", kCopyAgain);
    byte = error.byte;
  } catch (const nlohmann::json::out_of_range&) {
    byte = 0;
  }
  if (text.substr(0, 100).find("\"stackshot\"") == std::string_view::npos)
    return unreadable(origin, "it is not a stackshot recording", kNameARecording);
  return unreadable(
      origin,
      byte > 0 ? fmt::format("it is damaged at byte {}", byte) : "it is damaged: a number is out of range",
      kCopyAgain);
}

}  // namespace stackshot
