#pragma once

// For source files only: the JSON library is slow to compile.

#include <fmt/format.h>

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace stackshot {

/// Keeps keys in the order that they were written.
using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8 become U+FFFD.
inline std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

/// An address is text, because many readers cannot hold 64 bits in a number.
inline std::string hex(std::uint64_t address) { return fmt::format("{:#x}", address); }

}  // namespace stackshot
