#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace stackshot {

/// Template arguments or parameters that were taken out of a name.
struct Omission {
  std::size_t position = 0;  // In the plain name.
  std::string_view text;     // With its brackets.
};

struct ParsedName {
  std::string plain;
  std::vector<Omission> omissions;  // In order. The function's own parameters are not among them.
};

/// Takes a demangled C++ or Rust name apart. Any text is accepted. The result refers to `name`.
ParsedName parse_name(std::string_view name);

bool is_identifier_character(char character);

}  // namespace stackshot
